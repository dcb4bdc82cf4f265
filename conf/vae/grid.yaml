name: grid
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # unused: this model has no graph layers
model:
  _target_: dred.generators.vae.autoregressive.AutoregressiveVAE
  width: 64
  reach: 3  # how far a cell of the layout sees
  kl_weight: 0.7
training:
  epochs: 80
  batch_size: 16
  lr: 8.0e-3
  anneal_lr: true
  symmetries: false  # true if a turned or mirrored level is as likely as the level
  hold_out: []  # structures to leave out
  seed: 0
  threads: 1
