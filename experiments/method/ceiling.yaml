# @package _global_
# What more data would give: uniform sampling of 100,000 real levels. The test levels are unchanged.
defaults:
  - uniform
  - _self_

dataset:
  name: cave_escape_100k_4ts_varp
  train: 25000
