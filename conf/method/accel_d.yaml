# @package teacher
# ACCEL, started from the dataset.
built_in: accel_d

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000, propose_every: 6}
  minigrid/long: *fast
  maze/fast: *fast
  maze/long: *fast
