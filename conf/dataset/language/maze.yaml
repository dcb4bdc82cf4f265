defaults:
  - /dataset/mazes@_here_
