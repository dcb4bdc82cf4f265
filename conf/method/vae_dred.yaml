# @package teacher
# DRED with levels interpolated by the VAE.
defaults:
  - parts/dred
  - /generator@generator: vae
  - _self_
