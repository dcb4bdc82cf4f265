# @package _global_
# The budget of student/verbal_actor_critic.yaml.
defaults:
  - language_actor_critic
  - _self_

updates: 2
