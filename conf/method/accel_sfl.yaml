# @package teacher
# ACCEL's edits of random levels, under SFL's score: how near to half of a level's episodes are solved.
defaults:
  - /generator@explorer: random
  - /generator@generator: edit
  - _self_

_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 0.9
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
      score: learnability
      support: all
      transform: rank
      temperature: ${curriculum.random_temperature}
      epsilon: 0.05
      weight: 1.0

tuned:
  maze/best: &best
    curriculum: {capacity: 4000, propose_every: 1, proposals: 96, scoring_episodes: 3}
  maze/long: *best
  maze/fast: *best
