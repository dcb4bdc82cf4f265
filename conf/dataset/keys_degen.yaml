_target_: dred.domains.key_door.recipes.DEGenRecipe
name: keys_degen
path: null
episodes: 100  # episodes on each level
