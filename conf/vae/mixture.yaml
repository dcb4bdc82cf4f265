# Not a VAE, but a Gaussian mixture in one's place. Of `training` it reads hold_out and seed.
name: mixture
path: null
backend: torch
model:
  _target_: dred.generators.vae.mixture.TableMixture
  most_gaussians: 10  # the most components that the mixture may have
training:
  epochs: 200
  batch_size: 32
  lr: 5.0e-3
  anneal_lr: true
  symmetries: false
  hold_out: []
  seed: 0
  threads: 1
