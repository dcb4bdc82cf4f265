# @package _global_
# What the presets of the language students share. An episode is dear, so teachers score few.
archive_interval: 0
screenshot_interval: 0
held_out_levels: 100

curriculum:
  capacity: 512
  dataset_temperature: 1.0
  secondary_temperature: 1.0
  random_temperature: 1.0
  proposals: 36
  propose_every: 2
  scoring_episodes: 4
  edit_parents: 4
  designed_levels: 16
  design_every: 2
  sfl_candidates: 128
  sfl_keep: 32
  sfl_every: 10
