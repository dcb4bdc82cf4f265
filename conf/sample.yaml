defaults:
  - common
  - domain: minigrid
  - dataset: default/${domain}
  - optional vae: default/${domain}
  - generator: vae
  - preset: fast
  - _self_

pretrained_root: pretrained  # the folder in which fitted generators are kept
device: auto  # where the model runs: cpu, cuda, or auto for a GPU if one works
seed: 0  # of the samples
n: 1000  # how many levels to make
out: samples.txt  # the file to write: .txt, .npy or .bin (DGL graphs)
report: null  # a folder for the levels' measures and pictures

hydra:
  help:
    header: |
      dred sample generator=vae n=1000 out=samples.txt: write levels from a generator, unfiltered.
