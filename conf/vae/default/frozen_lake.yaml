defaults:
  - /vae/small_graph@_here_
