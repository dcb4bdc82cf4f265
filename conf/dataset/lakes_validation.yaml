defaults:
  - lakes
  - _self_

name: lakes_validation
seed: 100
train: 0
test: 512
