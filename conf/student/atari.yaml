defaults:
  - long
  - _self_

num_envs: 16
rollout_steps: 64
network:
  encoder: auto
  width: 128
ppo:
  lr: 1.0e-3
  epochs: 2
  minibatches: 4
  gamma: 0.99
  gae_lambda: 0.95
