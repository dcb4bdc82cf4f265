# @package teacher
# Replay of the best random levels; new ones are scored without learning.
built_in: robust_plr

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long:
    curriculum: {capacity: 4000}
    teacher: {replay_chance: 0.8, buffer: {priorities: {primary: {score: max_mc}}}}
