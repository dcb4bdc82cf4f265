defaults:
  - long
  - _self_

precision: auto
forget_every: 250
network:
  hidden: 48
ppo:
  lr: 6.0e-3
  gamma: 0.985
