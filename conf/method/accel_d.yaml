# @package teacher
# ACCEL, started from the dataset.
defaults:
  - /generator@generator: edit
  - _self_

_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 1.0
schedule: fixed  # or proportionate
min_fill: 0.5
proposals: ${curriculum.proposals}
propose_every: ${curriculum.propose_every}
scoring_episodes: ${curriculum.scoring_episodes}
parents: ${curriculum.edit_parents}
buffer:
  _target_: dred.curriculum.buffer.ReplayBuffer
  use_dataset: true
  capacity: ${curriculum.capacity}
  staleness: 0.3
  staleness_support: all
  smoothing: 0.0
  admit_by: primary
  admit_above: null
  priorities:
    primary:
      score: grounded_value_l1
      support: all
      transform: rank
      temperature: ${curriculum.dataset_temperature}
      epsilon: 0.05
      weight: 1.0

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000, propose_every: 6}
  minigrid/long: *fast
  maze/fast: *fast
  maze/long: *fast
