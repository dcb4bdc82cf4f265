defaults:
  - common
  - domain: minigrid
  - _self_

source: ???  # a dataset, by name or path
out: ???  # .txt, .npy or .bin (DGL graphs)
split: all
start: 0
stop: null

hydra:
  help:
    header: |
      dred export source=datasets/mine out=levels.txt: write levels for other programs.
