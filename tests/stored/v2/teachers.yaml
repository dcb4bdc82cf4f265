train preset=fast method=accel:
  explorer:
    _target_: dred.generators.basic.SimpleLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.8
  schedule: fixed
  min_fill: 0.5
  proposals: 192
  propose_every: 1
  scoring_episodes: 1
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
    staleness: 0.3
    staleness_support: all
    smoothing: 0.0
    admit_by: primary
    admit_above: null
    priorities:
      primary:
        score: max_mc
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=accel_d:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 6
  scoring_episodes: 2
  parents: 64
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 4000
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=accel_sfl:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.9
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 12000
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=alp_gmm:
  _target_: dred.teachers.alp_gmm.ALPGMMTeacher
  fit_every: 250
  most_gaussians: 10
  random_share: 0.2
  returns: null
train preset=fast method=dr:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.random.RandomTeacher
train preset=fast method=el_dred:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: 64
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 12000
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
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.3
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
train preset=fast method=minimax:
  _target_: dred.teachers.adversarial.AdversarialTeacher
  levels: 128
  episodes: 2
  design_every: 4
  designer:
    _target_: dred.generators.designer.GridDesigner
    objects: 60
    noise: 16
    ends_apart: true
    network:
      encoder: dense
      width: 64
      core: lstm
      hidden: 64
      head_width: 0
    ppo:
      lr: 0.003
      anneal_lr: false
      adam_eps: 1.0e-05
      epochs: 2
      minibatches: 2
      gamma: 1.0
      gae_lambda: 1.0
      clip: 0.2
      clip_value: true
      value_weight: 0.5
      entropy_weight: 0.0
      max_grad_norm: 0.5
train preset=fast method=mna:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 192
  propose_every: 1
  scoring_episodes: 1
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=paired:
  _target_: dred.teachers.adversarial.AdversarialTeacher
  levels: 128
  episodes: 2
  design_every: 4
  designer:
    _target_: dred.generators.designer.GridDesigner
    objects: 60
    noise: 16
    ends_apart: true
    network:
      encoder: dense
      width: 64
      core: lstm
      hidden: 64
      head_width: 0
    ppo:
      lr: 0.003
      anneal_lr: false
      adam_eps: 1.0e-05
      epochs: 2
      minibatches: 2
      gamma: 1.0
      gae_lambda: 1.0
      clip: 0.2
      clip_value: true
      value_weight: 0.5
      entropy_weight: 0.01
      max_grad_norm: 0.5
  antagonist:
    _target_: dred.students.ppo.PPOStudent
    num_envs: 512
    rollout_steps: 64
    bootstrap_time_limit: false
    normalise: false
    overlap: false
    forget_every: 250
    network:
      encoder: dense
      width: 64
      core: lstm
      hidden: 48
      head_width: 0
    ppo:
      lr: 0.006
      anneal_lr: true
      adam_eps: 1.0e-05
      epochs: 1
      minibatches: 8
      gamma: 0.985
      gae_lambda: 0.98
      clip: 0.2
      clip_value: false
      value_weight: 0.5
      entropy_weight: 0.01
      max_grad_norm: 0.5
train preset=fast method=plr:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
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
        temperature: 0.5
        epsilon: 0.05
        weight: 1.0
train preset=fast method=robust_plr:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=sfl:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.sfl.LearnabilityTeacher
  candidates: 4000
  episodes: 4
  keep: 200
  refresh_every: 25
  kept_share: 0.5
train preset=fast method=uniform:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
    staleness: 0.0
    staleness_support: all
    smoothing: 0.0
    admit_by: primary
    admit_above: null
    priorities:
      primary:
        score: null
        support: dataset
        transform: uniform
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
train preset=fast method=vae_dred:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: true
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 3
  scoring_episodes: 1
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 12000
    staleness: 0.05
    staleness_support: dataset
    smoothing: 0.0
    admit_by: secondary
    admit_above: 0.0
    priorities:
      primary:
        score: value_l1
        support: dataset
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1
        - 0
        - 0
        - 0
        - 0
        - 0
        - 0
        - 0
        - 0
        - 0
        - 0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 3.0
        epsilon: 0.05
        weight:
        - 0
        - 1
        - 1
        - 1
        - 1
        - 1
        - 1
        - 1
        - 1
        - 1
        - 1
train preset=fast method=vae_steered:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: true
    steered: true
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 2
  scoring_episodes: 2
  parents: 64
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 12000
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
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.3
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
train preset=paper method=accel:
  explorer:
    _target_: dred.generators.basic.SimpleLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.8
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: 4
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 0.3
        epsilon: 0.05
        weight: 1.0
train preset=paper method=accel_d:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: 4
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 4000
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
        temperature: 0.1
        epsilon: 0.05
        weight: 1.0
train preset=paper method=accel_sfl:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.9
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 0.3
        epsilon: 0.05
        weight: 1.0
train preset=paper method=alp_gmm:
  _target_: dred.teachers.alp_gmm.ALPGMMTeacher
  fit_every: 250
  most_gaussians: 10
  random_share: 0.2
  returns: null
train preset=paper method=dr:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.random.RandomTeacher
train preset=paper method=el_dred:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: 4
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 4000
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
        temperature: 0.1
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
train preset=paper method=minimax:
  _target_: dred.teachers.adversarial.AdversarialTeacher
  levels: 36
  episodes: 2
  design_every: 1
  designer:
    _target_: dred.generators.designer.GridDesigner
    objects: 60
    noise: 16
    ends_apart: true
    network:
      encoder: dense
      width: 64
      core: lstm
      hidden: 64
      head_width: 0
    ppo:
      lr: 0.003
      anneal_lr: false
      adam_eps: 1.0e-05
      epochs: 2
      minibatches: 2
      gamma: 1.0
      gae_lambda: 1.0
      clip: 0.2
      clip_value: true
      value_weight: 0.5
      entropy_weight: 0.0
      max_grad_norm: 0.5
train preset=paper method=mna:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 0.3
        epsilon: 0.05
        weight: 1.0
train preset=paper method=paired:
  _target_: dred.teachers.adversarial.AdversarialTeacher
  levels: 36
  episodes: 2
  design_every: 1
  designer:
    _target_: dred.generators.designer.GridDesigner
    objects: 60
    noise: 16
    ends_apart: true
    network:
      encoder: dense
      width: 64
      core: lstm
      hidden: 64
      head_width: 0
    ppo:
      lr: 0.003
      anneal_lr: false
      adam_eps: 1.0e-05
      epochs: 2
      minibatches: 2
      gamma: 1.0
      gae_lambda: 1.0
      clip: 0.2
      clip_value: true
      value_weight: 0.5
      entropy_weight: 0.01
      max_grad_norm: 0.5
  antagonist:
    _target_: dred.students.ppo.PPOStudent
    num_envs: 36
    rollout_steps: 256
    bootstrap_time_limit: false
    normalise: false
    overlap: false
    forget_every: null
    network:
      encoder: conv
      width: 64
      core: lstm
      hidden: 256
      head_width: 32
    ppo:
      lr: 0.0001
      anneal_lr: false
      adam_eps: 1.0e-05
      epochs: 5
      minibatches: 1
      gamma: 0.995
      gae_lambda: 0.95
      clip: 0.2
      clip_value: true
      value_weight: 0.5
      entropy_weight: 0.0
      max_grad_norm: 0.5
train preset=paper method=plr:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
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
        temperature: 0.1
        epsilon: 0.05
        weight: 1.0
train preset=paper method=robust_plr:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 4000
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
        temperature: 0.3
        epsilon: 0.05
        weight: 1.0
train preset=paper method=sfl:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.sfl.LearnabilityTeacher
  candidates: 4000
  episodes: 4
  keep: 200
  refresh_every: 50
  kept_share: 0.5
train preset=paper method=uniform:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
    staleness: 0.0
    staleness_support: all
    smoothing: 0.0
    admit_by: primary
    admit_above: null
    priorities:
      primary:
        score: null
        support: dataset
        transform: uniform
        temperature: 0.1
        epsilon: 0.05
        weight: 1.0
train preset=paper method=vae_dred:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: false
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 4000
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
        temperature: 0.1
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
train preset=paper method=vae_steered:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: false
    steered: true
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 1
  scoring_episodes: 2
  parents: 4
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 4000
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
        temperature: 0.1
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
curriculum method=accel:
  explorer:
    _target_: dred.generators.basic.SimpleLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.8
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 256
    staleness: 0.3
    staleness_support: all
    smoothing: 0.0
    admit_by: primary
    admit_above: null
    priorities:
      primary:
        score: max_mc
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=accel_d:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=accel_sfl:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.9
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=alp_gmm:
  _target_: dred.teachers.alp_gmm.ALPGMMTeacher
  fit_every: 250
  most_gaussians: 10
  random_share: 0.2
  returns: null
curriculum method=dr:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.random.RandomTeacher
curriculum method=el_dred:
  generator:
    _target_: dred.generators.basic.Editor
    edits: 5
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
curriculum method=mna:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  generator:
    _target_: dred.generators.basic.Editor
    edits: 20
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=plr:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=robust_plr:
  explorer:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 0.5
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: false
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=sfl:
  generator:
    _target_: dred.generators.basic.RandomLevels
  _target_: dred.teachers.sfl.LearnabilityTeacher
  candidates: 64
  episodes: 4
  keep: 16
  refresh_every: 64
  kept_share: 0.5
curriculum method=uniform:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 0
    staleness: 0.0
    staleness_support: all
    smoothing: 0.0
    admit_by: primary
    admit_above: null
    priorities:
      primary:
        score: null
        support: dataset
        transform: uniform
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
curriculum method=vae_dred:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: true
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
curriculum method=vae_steered:
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: true
    steered: true
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 8
  propose_every: 4
  scoring_episodes: 2
  parents: batch
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 256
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
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 1.0
        - 0.0
      secondary:
        score: grounded_value_l1
        support: all
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
