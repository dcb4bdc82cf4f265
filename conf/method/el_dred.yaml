# @package teacher
# DRED with edits of replayed levels.
defaults:
  - parts/dred
  - /generator@generator: edit
  - _self_

parents: ${curriculum.edit_parents}
