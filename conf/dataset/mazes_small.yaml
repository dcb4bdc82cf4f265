defaults:
  - mazes
  - _self_

name: mazes_small
train: 2
test: 4
