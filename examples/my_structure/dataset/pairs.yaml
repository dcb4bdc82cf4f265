# dred generate --config-dir examples/my_structure dataset=pairs
defaults:
  - cave_escape
  - _self_

name: pairs
width: 21
structures:
  pairs: {template: examples/my_structure/pairs.txt, pattern_size: 3, train: 64, test: 16}
  maze_wall: {train: 16, test: 16}
