defaults:
  - cave_escape_512_4ts_varp
  - _self_

name: cave_escape_validation
seed: 100
train: 0
test: 256
