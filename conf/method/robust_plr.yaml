# @package teacher
# Replay of the best random levels; new ones are scored without learning.
defaults:
  - parts/replay
  - /generator@explorer: random
  - _self_

replay_chance: 0.5
buffer:
  use_dataset: false
  priorities:
    primary:
      score: positive_value_loss
      support: all
      temperature: ${curriculum.random_temperature}
