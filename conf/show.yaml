defaults:
  - common
  - domain: minigrid
  - _self_

source: ???  # a suite, or a dataset by name or path
out: levels.png  # the PNG file to write
split: all  # the split to draw, or all
n: 8  # levels pictured for each structure

hydra:
  help:
    header: |
      dred show source=datasets/mine out=levels.png: draw levels, with plots of their metrics.
