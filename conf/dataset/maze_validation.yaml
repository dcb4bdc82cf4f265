defaults:
  - maze_dcd
  - _self_

name: maze_validation
seed: 100
tasks: [dug_15, dug_21, rooms, rings, dead_ends]
