defaults:
  - cave_escape_112_14ts_varp
  - _self_

name: cave_escape_112_14ts_p50l_p5m
seed: 4
tiles:
  moss: {fraction: 0.05}
  lava: {fraction: 0.5}
