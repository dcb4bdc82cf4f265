# @package teacher
# Robust PLR that starts from empty rooms and edits them.
defaults:
  - robust_plr
  - /generator@generator: edit
  - _self_

replay_chance: 0.8
parents: ${curriculum.edit_parents}
explorer:
  _target_: dred.generators.basic.SimpleLevels
