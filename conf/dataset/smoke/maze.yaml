defaults:
  - /dataset/mazes_small@_here_
