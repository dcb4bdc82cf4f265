# @package teacher
# A base for methods of your own: prioritised replay of the dataset.
_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 1.0
schedule: fixed  # or proportionate
min_fill: 0.5
proposals: ${curriculum.proposals}
propose_every: ${curriculum.propose_every}
scoring_episodes: ${curriculum.scoring_episodes}
parents: null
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
      score: value_l1
      support: dataset
      transform: rank
      temperature: ${curriculum.dataset_temperature}
      epsilon: 0.05
      weight: 1.0
