# @package _global_
# The budget of student/evolution.yaml.
defaults:
  - long
  - _self_

updates: 200
held_out_interval: 20

curriculum:
  capacity: 256
  proposals: 12
  propose_every: 4
  scoring_episodes: 2
  edit_parents: 4
  sfl_candidates: 64
  sfl_keep: 16
