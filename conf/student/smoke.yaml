defaults:
  - long
  - _self_

num_envs: 32
rollout_steps: 32
network:
  width: 16
  hidden: 16
ppo:
  minibatches: 2
