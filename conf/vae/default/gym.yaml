defaults:
  - /vae/mixture@_here_
