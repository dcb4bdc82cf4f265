# @package _global_
# The strongest settings found for VAE-DRED. The student is student/best.yaml.
defaults:
  - long
  - _self_

updates: 1400
archive_interval: 350
screenshot_interval: 350
held_out_interval: 50

curriculum:
  capacity: 40000
  secondary_temperature: 1.5
  propose_every: 1
