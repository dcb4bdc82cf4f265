defaults:
  - common
  - domain: minigrid
  - dataset: default/${domain}
  - _self_

workers: null  # how many cores make levels; null: all
part: 0  # which part this job makes, from 0
parts: 1  # how many jobs share one dataset, as in -m parts=4 part=0,1,2,3

hydra:
  help:
    header: |
      dred generate dataset=NAME: make a dataset of levels in <datasets_root>/<dataset.name>.
