defaults:
  - cave_escape_112_14ts_varp
  - _self_

name: cave_escape_112_14ts_varpl_p5m
seed: 3
tiles:
  moss: {fraction: 0.05}
