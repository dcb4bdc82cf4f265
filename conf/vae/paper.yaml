# A level is a graph of its interior cells. Edges join neighbours that are both navigable or both not,
# and join the goal to the start, each moss and each lava.
name: paper
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # or dgl, with the same weights
model:
  _target_: dred.generators.vae.graph.GraphVAE
  layers: 3
  graph_width: 12
  hidden: 256
  latent: 1024
  tile_weight: 0.04
  position_weight: 0.013
  kl_weight: 0.0448
training:
  epochs: 200
  batch_size: 64
  lr: 4.0e-4
  anneal_lr: false
  symmetries: false
  hold_out: []  # structures to leave out
  seed: 0
  threads: 1
