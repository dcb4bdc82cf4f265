# The settings of a dred.Curriculum that is given `overrides` or a `config_dir`.
defaults:
  - common
  - domain: minigrid
  - optional vae: default/${domain}
  - method: frontier
  - _self_

method: ${hydra:runtime.choices.method}  # the method's name
seed: 0  # of the curriculum's random numbers
pretrained_root: pretrained  # the folder in which fitted generators are kept
device: cpu  # where a VAE runs: cpu, cuda or auto
gamma: 0.99  # the discount per step, for advantages from reported rewards and values
gae_lambda: 0.95  # λ of those advantages, from 0 to 1

built_in: sizes  # the rest of `curriculum`: see dred.methods.SIZES
curriculum:
  round_size: null  # episodes between changes of priorities; null: 16, or more with many levels or large batches
