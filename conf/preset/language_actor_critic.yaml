# @package _global_
# The budget of student/language_actor_critic.yaml.
defaults:
  - parts/language
  - _self_
  - override /dataset: language/${domain}
  - override /vae: grid

updates: 3
checkpoint_interval: 1
held_out_interval: 1
held_out_first: true
held_out_greedy: true
