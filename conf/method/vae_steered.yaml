# @package teacher
# VAE-DRED whose interpolations start at the levels of highest regret.
defaults:
  - /generator@generator: vae
  - _self_

_target_: dred.curriculum.teachers.replay.ReplayTeacher
replay_chance: 1.0
schedule: fixed  # or proportionate
min_fill: 0.5
proposals: ${curriculum.proposals}
propose_every: ${curriculum.propose_every}
scoring_episodes: ${curriculum.scoring_episodes}
parents: ${curriculum.edit_parents}
generator:
  steered: true
buffer:
  _target_: dred.curriculum.buffer.ReplayBuffer
  use_dataset: true
  capacity: ${curriculum.capacity}
  staleness: 0.3
  staleness_support: dataset
  smoothing: 0.0
  admit_by: secondary
  admit_above: 0.0
  priorities:
    primary:
      score: value_l1
      support: dataset
      transform: rank
      temperature: ${curriculum.dataset_temperature}
      epsilon: 0.05
      weight: [1.0, 0.0]
    secondary:
      score: grounded_value_l1
      support: all
      transform: rank
      temperature: ${curriculum.secondary_temperature}
      epsilon: 0.05
      weight: [0.0, 1.0]
