_target_: dred.domains.random_recipe.RandomRecipe
name: gym_random
path: null
seed: 0
train: 200
test: 100
