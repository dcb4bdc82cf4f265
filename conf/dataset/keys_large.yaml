defaults:
  - keys
  - _self_

name: keys_large
seed: 1
width: 25
height: 25
train: 0
test: 32
