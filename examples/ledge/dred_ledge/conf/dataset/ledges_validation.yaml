defaults:
  - ledges
  - _self_

name: ledges_validation
seed: 1
train: 0
