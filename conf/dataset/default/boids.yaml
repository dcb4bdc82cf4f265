defaults:
  - /dataset/flocks@_here_
