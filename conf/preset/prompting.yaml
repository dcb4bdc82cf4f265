# @package _global_
# The budget of student/prompting.yaml.
defaults:
  - parts/language
  - _self_
  - override /dataset: language/${domain}
  - override /vae: grid
  - override /method: uniform

updates: 1
checkpoint_interval: 1
held_out_interval: 1
