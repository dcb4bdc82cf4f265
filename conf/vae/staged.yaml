name: staged
path: null
backend: torch
model:
  _target_: dred.generators.vae.staged.StagedVAE
  channels: 16  # channels of the narrowest convolutions
  latent_channels: 3  # numbers in each cell of the latent map, which has half the level's resolution
  kl_weight: 1.05  # the weight on the prior: lower copies layouts more faithfully; at 1.4 they no longer resemble their inputs
training:
  epochs: 120
  batch_size: 32
  lr: 5.0e-3
  anneal_lr: true
  symmetries: true
  hold_out: []
  seed: 0
  threads: 1
