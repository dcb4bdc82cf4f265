# @package _global_
# Seconds, to check that things run. The student is student/smoke.yaml.
defaults:
  - override /dataset: smoke/${domain}

updates: 6
checkpoint_interval: 2
archive_interval: 3
screenshot_interval: 6
held_out_interval: 3
held_out: test

vae:
  training:
    epochs: 30

curriculum:
  capacity: 16
  dataset_temperature: 1.0
  secondary_temperature: 1.0
  random_temperature: 1.0
  proposals: 12
  propose_every: 1
  scoring_episodes: 2
  edit_parents: 4
  designed_levels: 8
  design_every: 2
  sfl_candidates: 16
  sfl_keep: 4
  sfl_every: 3
