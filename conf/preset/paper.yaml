# @package _global_
# The paper's settings. The student is student/paper.yaml.
defaults:
  - override /vae: paper

updates: 27000
checkpoint_interval: 100
archive_interval: 3000
screenshot_interval: 1000
held_out_interval: 250

# The numbers in the methods' files that depend on the size of a rollout.
curriculum:
  capacity: 4000
  dataset_temperature: 0.1
  secondary_temperature: 1.0
  random_temperature: 0.3
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  edit_parents: 4
  designed_levels: 36
  design_every: 1
  sfl_candidates: 4000
  sfl_keep: 200
  sfl_every: 50
