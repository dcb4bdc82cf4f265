_target_: dred.domains.minigrid.classic.ClassicRecipe
name: minigrid_classic
path: null
seed: 6
test: 32  # test levels of each kind
