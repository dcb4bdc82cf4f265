_target_: dred.domains.boids.domain.OriginalRecipe
name: flock_original
path: null
train: 1
test: 128
