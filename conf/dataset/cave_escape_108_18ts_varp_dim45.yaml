defaults:
  - cave_escape_112_14ts_varp
  - _self_

name: cave_escape_108_18ts_varp_dim45
seed: 5
width: 45
height: 45
train: 6
test: 6
structures:
  maze_paths: {}
  maze_wall: {}
  obstacles_hogs3: {}
  rooms_office: {}
tiles:
  moss: {temperature: 2}
  lava: {temperature: 2}
