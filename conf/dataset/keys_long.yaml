defaults:
  - keys
  - _self_

_target_: dred.domains.key_door.recipes.LongKeyDoorRecipe
name: keys_long
seed: 2
train: 2
test: 0
structures: [maze_paths, maze_simple]
