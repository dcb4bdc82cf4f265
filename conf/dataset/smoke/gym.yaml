defaults:
  - /dataset/gym_random_small@_here_
