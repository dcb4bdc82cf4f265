name: vector
path: null
backend: torch
model:
  _target_: dred.generators.vae.vector.VectorVAE
  hidden: 32
  latent: 3
training:
  epochs: 200
  batch_size: 32
  lr: 5.0e-3
  anneal_lr: true
  symmetries: false
  hold_out: []
  seed: 0
  threads: 1
