# @package _global_
# Uniform sampling with a student tuned for it.
defaults:
  - uniform

tuned:
  minigrid/long:
    student:
      ppo:
        lr: 1.0e-3
        entropy_weight: 0.03
