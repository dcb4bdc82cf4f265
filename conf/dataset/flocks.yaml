_target_: dred.domains.boids.domain.FlockRecipe
name: flocks
path: null
seed: 0
train: 256
test: 256
correlation: 0.9
