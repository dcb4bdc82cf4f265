_target_: dred.domains.random_recipe.RandomRecipe
name: ledges
path: null
seed: 0
train: 200
test: 100
