defaults:
  - long
  - _self_

num_envs: 1024
forget_every: 250
network:
  width: 128
  hidden: 128
ppo:
  lr: 2.0e-3
