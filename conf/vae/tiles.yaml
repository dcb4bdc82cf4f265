# Not a VAE, but the model of tiles in one's place. Of `training` it reads symmetries, hold_out and seed.
name: tiles
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # unused: this model has no graph layers
model:
  _target_: dred.generators.vae.tiles.GridTiles
training:
  epochs: 80
  batch_size: 16
  lr: 8.0e-3
  anneal_lr: true
  symmetries: false  # true if a turned or mirrored level is as likely as the level
  hold_out: []  # structures to leave out
  seed: 0
  threads: 1
