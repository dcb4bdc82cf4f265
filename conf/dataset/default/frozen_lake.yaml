defaults:
  - /dataset/lakes@_here_
