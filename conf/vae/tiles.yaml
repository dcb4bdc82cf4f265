# Not a VAE, but the model of tiles in one's place. Of `training` it reads symmetries, hold_out and seed.
name: tiles
path: null
backend: torch
model:
  _target_: dred.generators.vae.tiles.GridTiles
training:
  epochs: 80
  batch_size: 16
  lr: 8.0e-3
  anneal_lr: true
  symmetries: false
  hold_out: []
  seed: 0
  threads: 1
