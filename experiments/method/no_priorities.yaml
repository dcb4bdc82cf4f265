# @package teacher
# VAE-DRED that draws uniformly: from the dataset at first, and from the whole buffer at the end.
defaults:
  - vae_dred
  - _self_

buffer:
  staleness: 0.0
  priorities:
    primary: {transform: uniform}
    secondary: {transform: uniform}
