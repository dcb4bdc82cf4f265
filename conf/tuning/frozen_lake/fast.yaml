# @package _global_
updates: 300
archive_interval: 100
screenshot_interval: 100
held_out_interval: 20
student:
  network:
    width: 128
  ppo:
    gamma: 0.95
curriculum:
  dataset_temperature: 2.0
