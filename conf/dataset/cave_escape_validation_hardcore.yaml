defaults:
  - cave_escape_108_18ts_varp_dim45
  - _self_

name: cave_escape_validation_hardcore
seed: 102
train: 0
test: 12
