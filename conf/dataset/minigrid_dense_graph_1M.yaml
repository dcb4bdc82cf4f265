# 1.5 million layouts of all 22 structures, without tiles. Use it as a source_dataset.
defaults:
  - cave_escape
  - _self_

name: minigrid_dense_graph_1M
seed: 7
task: layouts
train: 70000
test: 0
structures:
  dungeon_: {}
  dungeon_lessrooms: {}
  dungeon_mazescaled: {}
  dungeon_rooms: {}
  dungeon_spirals_neg: {}
  maze_: {}
  maze_knot: {}
  maze_like: {train: 30000}  # it has the fewest distinct layouts
  maze_paths: {}
  maze_simple: {}
  maze_spirals: {}
  maze_wall: {}
  obstacles_angular: {}
  obstacles_blackdots: {}
  obstacles_hogs2: {}
  obstacles_hogs3: {}
  rooms_fabric: {}
  rooms_magicoffice: {}
  rooms_office: {}
  skew_2: {}
  skew_cave: {}
  skew_lake: {}
