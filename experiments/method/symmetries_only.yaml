# @package teacher
# DRED with rotated and reflected training levels in place of the VAE's.
defaults:
  - parts/dred
  - /generator@generator: symmetries
  - _self_
