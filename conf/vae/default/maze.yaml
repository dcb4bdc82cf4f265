defaults:
  - /vae/staged@_here_
