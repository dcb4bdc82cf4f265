defaults:
  - /dataset/ledges@_here_
