# @package _global_
# Minutes on a laptop. The student is student/fast.yaml.
updates: 1000
checkpoint_interval: 50
archive_interval: 200
screenshot_interval: 200
held_out_interval: 50

# The numbers in the methods' files that depend on the size of a rollout.
curriculum:
  capacity: 4000
  dataset_temperature: 1.0
  secondary_temperature: 2.0
  random_temperature: 1.0
  proposals: 384
  propose_every: 12
  scoring_episodes: 2
  edit_parents: 64
  designed_levels: 128
  design_every: 8
  sfl_candidates: 1000
  sfl_keep: 200
  sfl_every: 50
