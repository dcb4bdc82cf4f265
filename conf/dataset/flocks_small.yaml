defaults:
  - flocks
  - _self_

name: flocks_small
train: 16
test: 16
