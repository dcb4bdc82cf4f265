defaults:
  - gym_random
  - _self_

name: gym_random_small
train: 8
test: 8
