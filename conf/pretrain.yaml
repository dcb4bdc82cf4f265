defaults:
  - common
  - domain: minigrid
  - dataset: default/${domain}
  - optional vae: default/${domain}
  - generator: vae
  - preset: fast
  - _self_

pretrained_root: pretrained  # the folder in which fitted generators are kept
device: auto  # where the model is fitted: cpu, cuda, or auto for a GPU if one works
seed: 0  # of the report's samples; the model's is vae.training.seed
n: 2048  # levels that the report measures

hydra:
  help:
    header: |
      dred pretrain dataset=NAME: fit a VAE to a dataset's training levels, and report on it.
