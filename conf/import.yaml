defaults:
  - common
  - domain: minigrid
  - _self_

source: ???  # a text file, a .npy file or a dataset folder of the reference
out: ???
split: train  # for levels whose source has no splits

hydra:
  help:
    header: |
      dred import source=FOLDER_OR_FILE out=datasets/mine: store levels as a dataset.
