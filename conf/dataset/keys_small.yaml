defaults:
  - keys
  - _self_

name: keys_small
train: 2
test: 4
