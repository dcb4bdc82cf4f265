# @package _global_
# The budget of student/grpo.yaml.
defaults:
  - parts/language
  - _self_
  - override /dataset: language/${domain}
  - override /vae: grid

updates: 80
checkpoint_interval: 4
held_out_interval: 10
