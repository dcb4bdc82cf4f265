# @package teacher
# Prioritised Level Replay of the dataset.
built_in: plr

tuned:
  minigrid/fast: &fast
    curriculum: {dataset_temperature: 0.5}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long: *fast
