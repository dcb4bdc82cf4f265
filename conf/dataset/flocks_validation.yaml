defaults:
  - flocks
  - _self_

name: flocks_validation
seed: 100
train: 0
test: 64
