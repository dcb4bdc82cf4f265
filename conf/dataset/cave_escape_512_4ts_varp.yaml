defaults:
  - cave_escape
  - _self_

name: cave_escape_512_4ts_varp
structures:
  maze_paths: {}
  maze_wall: {}
  obstacles_hogs3: {}
  rooms_office: {}
