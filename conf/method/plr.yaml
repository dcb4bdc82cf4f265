# @package teacher
# Prioritised Level Replay of the dataset.
defaults:
  - parts/replay
  - _self_

buffer:
  capacity: 0
