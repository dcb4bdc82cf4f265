# @package _global_
# PLR with a student tuned for it.
defaults:
  - plr

tuned:
  minigrid/long:
    # Twice the updates at half the size: as many steps and gradient updates as the other methods.
    updates: 1000
    curriculum:
      dataset_temperature: 0.5
    student:
      rollout_steps: 32
      ppo:
        minibatches: 4
        lr: 1.0e-3
        entropy_weight: 0.03
