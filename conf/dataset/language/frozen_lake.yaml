defaults:
  - /dataset/lakes_told@_here_
