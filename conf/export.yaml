defaults:
  - common
  - domain: minigrid
  - _self_

source: ???  # a dataset, by name or path
out: ???  # the file to write: .txt, .npy or .bin (DGL graphs)
split: all  # the split to write, or all
start: 0  # the position of the first level, from 0
stop: null  # the position after the last level; null: the end

hydra:
  help:
    header: |
      dred export source=datasets/mine out=levels.txt: write levels for other programs.
