# @package _global_
# VAE-DRED on 64 training levels. The VAE takes as many gradient steps as on 512.
defaults:
  - vae_dred
  - _self_

dataset:
  name: cave_escape_64_4ts_varp
  train: 16
vae:
  training:
    epochs: 960
