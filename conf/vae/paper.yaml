# A level is a graph of its interior cells. Edges join neighbours that are both navigable or both not,
# and join the goal to the start, each moss and each lava.
name: paper  # the start of the fitted model's file name
path: null  # a saved VAE to use instead of this recipe's
backend: torch  # the library of the graph layers, which only this model has: torch or dgl, with the same weights
model:
  _target_: dred.generators.vae.graph.GraphVAE
  layers: 3  # graph layers in the encoder
  graph_width: 12  # features of a cell in each graph layer
  hidden: 256  # units in each dense layer
  latent: 1024  # numbers in the latent vector
  tile_weight: 0.04  # the loss's weight on the cells' tiles
  position_weight: 0.013  # the loss's weight on the places of goal and start
  kl_weight: 0.0448  # the loss's weight on the latent vector's divergence from its prior
training:
  epochs: 200  # passes over the training levels
  batch_size: 64  # levels in one step of the optimiser
  lr: 4.0e-4  # the learning rate
  anneal_lr: false  # lower the learning rate in a line to 0 over the fit
  symmetries: false  # true if a turned or mirrored level is as likely as the level
  hold_out: []  # the names of structures to leave out
  seed: 0  # of the first weights and the batches
  threads: 1  # CPU threads of the fit, which change its rounding
