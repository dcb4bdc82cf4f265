defaults:
  - common
  - domain: minigrid
  - _self_

source: ???  # a file of levels, a [train, test] pair of them, or a folder
out: ???  # the dataset's folder
split: train  # train or test, for levels whose source has no splits

hydra:
  help:
    header: |
      dred import source=FOLDER_OR_FILE out=datasets/mine: store levels as a dataset.
