# @package teacher
# Replay of the best random levels; new ones are scored without learning.
defaults:
  - /generator@explorer: random
  - _self_

_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 0.5
schedule: fixed  # or proportionate
min_fill: 0.5
proposals: ${curriculum.proposals}
propose_every: ${curriculum.propose_every}
scoring_episodes: ${curriculum.scoring_episodes}
parents: null
buffer:
  _target_: dred.curriculum.buffer.ReplayBuffer
  use_dataset: false
  capacity: ${curriculum.capacity}
  staleness: 0.3
  staleness_support: all
  smoothing: 0.0
  admit_by: primary
  admit_above: null
  priorities:
    primary:
      score: positive_value_loss
      support: all
      transform: rank
      temperature: ${curriculum.random_temperature}
      epsilon: 0.05
      weight: 1.0

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long:
    curriculum: {capacity: 4000}
    teacher: {replay_chance: 0.8, buffer: {priorities: {primary: {score: max_mc}}}}
