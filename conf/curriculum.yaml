# The settings of a dred.Curriculum that is given `overrides` or a `config_dir`.
defaults:
  - common
  - domain: minigrid
  - optional vae: default/${domain}
  - method: vae_dred
  - _self_

method: ${hydra:runtime.choices.method}
seed: 0
pretrained_root: pretrained
device: cpu
gamma: 0.99  # these two make advantages from reported rewards and values
gae_lambda: 0.95

built_in: sizes  # the rest of `curriculum`: see dred.methods.SIZES
curriculum:
  round_size: null  # episodes; null: 16, or a 32nd of the levels if that is more
