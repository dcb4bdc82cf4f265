datasets_root: datasets
threads: 1
overwrite: false
method: vae_dred
preset: best
seed: 0
log_dir: runs/best
xpid: vae_dred
pretrained_root: pretrained
device: auto
finetune_from: null
checkpoint_basis: updates
held_out: validation
held_out_levels: 256
tensorboard: false
domain:
  _target_: dred.domains.minigrid.domain.CaveEscape
  view_size: 5
  see_through_walls: true
  deterministic_start_state: false
  actions: 3
  max_steps: null
  max_objects: 59
reported_suites:
- train
- test
- structures
- edge
- hardcore
- classic
suites:
  train:
  - cave_escape_512_4ts_varp:train
  test:
  - cave_escape_512_4ts_varp:test
  structures:
  - cave_escape_112_14ts_varp:all
  edge:
  - cave_escape_112_14ts_varpl_p5m:all
  - cave_escape_112_14ts_p50l_p5m:all
  hardcore:
  - cave_escape_108_18ts_varp_dim45:all
  classic:
  - minigrid_classic:all
  validation:
  - cave_escape_validation:all
  validation_edge:
  - cave_escape_validation_edge:all
  validation_hardcore:
  - cave_escape_validation_hardcore:all
dataset:
  _target_: dred.domains.minigrid.recipe.CaveRecipe
  name: cave_escape_512_4ts_varp
  path: null
  seed: 0
  width: 15
  height: 15
  train: 128
  test: 512
  structures:
    maze_paths: {}
    maze_wall: {}
    obstacles_hogs3: {}
    rooms_office: {}
  templates: null
  source_dataset: null
  tries: 2000
  task: cave_escape
  tiles:
    moss:
      tile: moss
      replaces: empty
      prefer: near
      fraction:
      - 0.1
      - 0.25
      temperature: 1
      weighting: rank
    lava:
      tile: lava
      replaces: wall
      prefer: far
      fraction:
      - 0.1
      - 0.25
      temperature: 1
      weighting: rank
      sampling_depth: 3
vae:
  name: staged
  path: null
  backend: torch
  model:
    _target_: dred.generators.vae.staged.StagedVAE
    channels: 16
    latent_channels: 3
    kl_weight: 1.05
  training:
    epochs: 120
    batch_size: 32
    lr: 0.005
    anneal_lr: true
    symmetries: true
    hold_out: []
    seed: 0
    threads: 1
student:
  _target_: dred.students.ppo.PPOStudent
  num_envs: 512
  rollout_steps: 64
  bootstrap_time_limit: false
  network:
    encoder: dense
    width: 64
    core: lstm
    hidden: 128
    head_width: 0
  ppo:
    lr: 0.002
    anneal_lr: true
    adam_eps: 1.0e-05
    epochs: 1
    minibatches: 8
    gamma: 0.995
    gae_lambda: 0.98
    clip: 0.2
    clip_value: false
    value_weight: 0.5
    entropy_weight: 0.01
    max_grad_norm: 0.5
  forget_every: 250
teacher:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 384
  propose_every: 1
  scoring_episodes: 2
  parents: null
  buffer:
    _target_: dred.teachers.buffer.ReplayBuffer
    use_dataset: true
    capacity: 40000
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
        temperature: 1.5
        epsilon: 0.05
        weight:
        - 0.0
        - 1.0
  generator:
    _target_: dred.generators.interpolation.Interpolator
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: true
updates: 1400
checkpoint_interval: 25
archive_interval: 350
screenshot_interval: 350
held_out_interval: 50
curriculum:
  capacity: 40000
  dataset_temperature: 1.0
  secondary_temperature: 1.5
  random_temperature: 1.0
  proposals: 384
  propose_every: 1
  scoring_episodes: 2
  edit_parents: 64
  designed_levels: 128
  design_every: 4
  sfl_candidates: 4000
  sfl_keep: 200
  sfl_every: 25
