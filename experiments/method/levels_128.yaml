# @package _global_
# VAE-DRED on 128 training levels. The VAE takes as many gradient steps as on 512.
defaults:
  - vae_dred
  - _self_

dataset:
  name: cave_escape_128_4ts_varp
  train: 32
vae:
  training:
    epochs: 480
