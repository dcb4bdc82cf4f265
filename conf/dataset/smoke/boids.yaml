defaults:
  - /dataset/flocks_small@_here_
