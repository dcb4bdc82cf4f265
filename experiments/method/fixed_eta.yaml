# @package teacher
# VAE-DRED with eta held at its mean.
defaults:
  - vae_dred
  - _self_

buffer:
  priorities:
    primary: {weight: 0.5}
    secondary: {weight: 0.5}
