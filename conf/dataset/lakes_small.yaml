defaults:
  - lakes
  - _self_

name: lakes_small
train: 64
test: 32
