defaults:
  - /dataset/keys_small@_here_
