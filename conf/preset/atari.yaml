# @package _global_
# For pictures from an emulator, under domain=gym. The student is student/atari.yaml.
defaults:
  - long
  - _self_

updates: 500
held_out: train
held_out_levels: 16

curriculum:
  capacity: 16
  proposals: 4
  sfl_candidates: 8
  sfl_keep: 4
