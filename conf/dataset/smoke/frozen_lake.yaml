defaults:
  - /dataset/lakes_small@_here_
