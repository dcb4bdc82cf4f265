name: vector
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # unused: this model has no graph layers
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
  hold_out: []  # structures to leave out
  seed: 0
  threads: 1
