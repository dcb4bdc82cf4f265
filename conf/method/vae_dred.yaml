# @package teacher
# DRED with levels interpolated by the VAE. Replay moves from the dataset to every solved level.
built_in: vae_dred

tuned:
  minigrid/fast: &fast
    curriculum: {secondary_temperature: 3.0, propose_every: 3, scoring_episodes: 1}
    teacher:
      buffer:
        staleness: 0.05
        priorities:  # eta reaches 1 after a tenth of the run
          primary: {weight: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]}
          secondary: {weight: [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}
  maze/fast: *fast
  key_door/fast: *fast
  key_door/best: *fast
  maze/long:
    curriculum: {secondary_temperature: 3.0}
