defaults:
  - lakes_told
  - _self_

name: lakes_told_validation
seed: 100
train: 0
