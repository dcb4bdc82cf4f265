defaults:
  - cave_escape
  - _self_

name: cave_escape_112_14ts_varp
seed: 2
train: 8
test: 8
structures:
  dungeon_: {}
  dungeon_lessrooms: {}
  dungeon_mazescaled: {}
  dungeon_rooms: {}
  dungeon_spirals_neg: {}
  maze_knot: {}
  maze_simple: {}
  maze_spirals: {}
  obstacles_angular: {}
  obstacles_blackdots: {}
  obstacles_hogs2: {}
  rooms_fabric: {}
  rooms_magicoffice: {}
  skew_2: {}
