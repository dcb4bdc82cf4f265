# @package teacher
# Maximised negative advantage (Mead et al., 2026): ACCEL's edits of random levels, under its own score.
defaults:
  - /generator@explorer: random
  - /generator@generator: edit
  - _self_

_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 0.5
schedule: fixed  # or proportionate
min_fill: 0.5
proposals: ${curriculum.proposals}
propose_every: ${curriculum.propose_every}
scoring_episodes: ${curriculum.scoring_episodes}
parents: batch
generator:
  edits: 20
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
      score: mna
      support: all
      transform: rank
      temperature: ${curriculum.random_temperature}
      epsilon: 0.05
      weight: 1.0

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000, propose_every: 1, proposals: 192, scoring_episodes: 1}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long:
    curriculum: {capacity: 4000, propose_every: 1, proposals: 192, scoring_episodes: 1, random_temperature: 0.5}
