_target_: dred.domains.boids.domain.FlockRecipe
name: flocks
path: null
seed: 0
train: 256  # training levels
test: 256  # test levels
correlation: 0.9  # the share of each parameter's variance that size and weather explain
