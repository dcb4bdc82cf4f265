# Evolution strategies on the small network of the original boids, for continuous actions.
own_preset: true
_target_: dred.students.evolution.EvolutionStudent
hidden: [16, 16]
pairs: 32
sigma: 0.1
lr: 3.0e-2
