# @package _global_
# Larger batches and a larger student, for a GPU. The student is student/gpu.yaml.
defaults:
  - long
  - _self_

updates: 1000
checkpoint_interval: 100
archive_interval: 250
screenshot_interval: 250
held_out_interval: 50

curriculum:
  capacity: 4000
  proposals: 192
  propose_every: 1
  scoring_episodes: 1
