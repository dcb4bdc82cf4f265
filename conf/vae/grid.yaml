name: grid
path: null
backend: torch
model:
  _target_: dred.generators.vae.autoregressive.AutoregressiveVAE
  width: 64  # units in the networks' hidden layers
  reach: 3  # how far a cell of the layout sees, in cells
  kl_weight: 0.7
training:
  epochs: 80
  batch_size: 16
  lr: 8.0e-3
  anneal_lr: true
  symmetries: false
  hold_out: []
  seed: 0
  threads: 1
