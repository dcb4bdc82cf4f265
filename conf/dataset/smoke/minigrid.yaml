defaults:
  - /dataset/cave_escape_8_4ts_varp@_here_
