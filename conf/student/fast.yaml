defaults:
  - long
  - _self_

forget_every: 250
network:
  hidden: 48
ppo:
  lr: 6.0e-3
  gamma: 0.985

tuned:
  minigrid/fast:
    updates: 240
    checkpoint_interval: 80
    student:
      ppo: {lr: 5.0e-3, minibatches: 16}
      precision: auto
