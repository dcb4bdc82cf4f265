# @package _global_
student:
  num_envs: 4
  rollout_steps: 64
