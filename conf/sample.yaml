defaults:
  - common
  - domain: minigrid
  - dataset: default/${domain}
  - optional vae: default/${domain}
  - generator: vae
  - preset: fast
  - _self_

pretrained_root: pretrained
device: auto
seed: 0
n: 1000
out: samples.txt  # .txt, .npy or .bin (DGL graphs)
report: null  # a folder for the levels' measures and pictures

hydra:
  help:
    header: |
      dred sample generator=vae n=1000 out=samples.txt: write levels from a generator, unfiltered.
