defaults:
  - gym_random
  - _self_

name: gym_random_validation
seed: 100
train: 0
