defaults:
  - long
  - _self_

forget_every: 250
network:
  hidden: 128
ppo:
  lr: 2.0e-3
