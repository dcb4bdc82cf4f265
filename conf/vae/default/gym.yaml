defaults:
  - /vae/vector@_here_
