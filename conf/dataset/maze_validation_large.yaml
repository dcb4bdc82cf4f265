defaults:
  - maze_dcd
  - _self_

name: maze_validation_large
seed: 100
tasks: [dug_41]
