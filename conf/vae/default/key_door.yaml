defaults:
  - /vae/grid@_here_
