defaults:
  - cave_escape_512_4ts_varp
  - _self_

name: cave_escape_8_4ts_varp
seed: 1
train: 2
test: 8
