defaults:
  - /dataset/cave_escape_512_4ts_varp@_here_
