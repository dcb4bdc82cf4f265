defaults:
  - paper
  - _self_

name: small_graph
model:
  hidden: 128
  latent: 64
training:
  epochs: 20
  batch_size: 128
  lr: 2.0e-3
  symmetries: true
