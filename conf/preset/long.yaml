# @package _global_
# The budget of the published comparison. The student is student/long.yaml.
updates: 500
checkpoint_interval: 25
archive_interval: 100
screenshot_interval: 100
held_out_interval: 25

# The numbers in the methods' files that depend on the size of a rollout.
# A method that did better with values of its own has them under `tuned` in its file.
curriculum:
  capacity: 12000
  dataset_temperature: 1.0
  secondary_temperature: 1.3
  random_temperature: 1.0
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  edit_parents: 64
  designed_levels: 128
  design_every: 4
  sfl_candidates: 4000
  sfl_keep: 200
  sfl_every: 25
