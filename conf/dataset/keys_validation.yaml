defaults:
  - keys
  - _self_

name: keys_validation
seed: 100
train: 0
test: 64
