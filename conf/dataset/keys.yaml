defaults:
  - mazes
  - _self_

_target_: dred.domains.key_door.recipes.KeyDoorRecipe
name: keys
