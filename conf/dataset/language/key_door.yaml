defaults:
  - /dataset/keys@_here_
