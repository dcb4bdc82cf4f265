defaults:
  - paper
  - _self_

num_envs: 512
rollout_steps: 64
network:
  encoder: dense
  hidden: 64
  head_width: 0
ppo:
  lr: 3.0e-3
  anneal_lr: true
  epochs: 1
  minibatches: 8
  gae_lambda: 0.98
  clip_value: false
  entropy_weight: 0.01
