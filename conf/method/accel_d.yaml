# @package teacher
# ACCEL, started from the dataset.
defaults:
  - parts/replay
  - /generator@generator: edit
  - _self_

parents: ${curriculum.edit_parents}
buffer:
  priorities:
    primary: {score: grounded_value_l1, support: all}
