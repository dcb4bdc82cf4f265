defaults:
  - common
  - domain: minigrid
  - dataset: default/${domain}
  - _self_

workers: null  # null: one for each core
part: 0  # to spread one dataset over jobs: -m parts=4 part=0,1,2,3
parts: 1

hydra:
  help:
    header: |
      dred generate dataset=NAME: make a dataset of levels in <datasets_root>/<dataset.name>.
