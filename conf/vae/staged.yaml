name: staged
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # unused: this model has no graph layers
model:
  _target_: dred.generators.vae.staged.StagedVAE
  channels: 16
  latent_channels: 3
  kl_weight: 1.05  # lower copies layouts more faithfully; at 1.4 they no longer resemble their inputs
training:
  epochs: 120
  batch_size: 32
  lr: 5.0e-3
  anneal_lr: true
  symmetries: true
  hold_out: []  # structures to leave out
  seed: 0
  threads: 1
