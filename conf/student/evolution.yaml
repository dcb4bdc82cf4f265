# Evolution strategies on the small network of the original boids, for continuous actions.
own_preset: true
_target_: dred.students.evolution.EvolutionStudent
hidden: [16, 16]  # the units in each layer of the network
pairs: 32  # pairs of opposite changes to the weights that an update tries
sigma: 0.1  # the standard deviation of those changes
lr: 3.0e-2  # Adam's learning rate
