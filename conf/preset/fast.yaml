# @package _global_
# A minute or two on a laptop. The student is student/fast.yaml.
defaults:
  - long
  - _self_

updates: 320
checkpoint_interval: 20
archive_interval: 80
screenshot_interval: 80
held_out_interval: 20
