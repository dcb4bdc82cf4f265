defaults:
  - cave_escape_112_14ts_varpl_p5m
  - _self_

name: cave_escape_validation_edge
seed: 101
train: 0
test: 32
tiles:
  lava: {fraction: [0.1, 0.5]}
