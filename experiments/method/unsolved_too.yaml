# @package teacher
# VAE-DRED that admits and replays levels whether or not they have been solved.
defaults:
  - vae_dred
  - _self_

buffer:
  admit: all
  priorities:
    secondary: {score: value_l1}
