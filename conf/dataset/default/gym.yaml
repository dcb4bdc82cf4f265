defaults:
  - /dataset/gym_random@_here_
