version: 4
datasets_root: datasets
threads: 1
overwrite: false
method: vae_dred
preset: best
seed: 2
log_dir: runs/key_door
xpid: key_door
pretrained_root: pretrained
device: auto
finetune_from: null
checkpoint_basis: updates
held_out: validation
held_out_levels: 256
held_out_first: false
held_out_greedy: false
extend: false
until: null
tensorboard: false
wandb: false
domain:
  _target_: dred.domains.key_door.domain.KeyDoor
  view_size: 5
  see_through_walls: true
  deterministic_start_state: false
  max_steps: null
  max_objects: 60
reported_suites:
- train
- test
- degen
- large
suites:
  train:
  - keys:train
  test:
  - keys:test
  degen:
  - keys_degen:all
  large:
  - keys_large:all
  validation:
  - keys_validation:all
dataset:
  _target_: dred.domains.key_door.recipes.KeyDoorRecipe
  name: keys
  path: null
  seed: 0
  width: 15
  height: 15
  train: 128
  test: 128
  structures:
    maze_paths: {}
    maze_wall: {}
    maze_simple: {}
    rooms_office: {}
  templates: null
  source_dataset: null
  tries: 2000
  task: navigate_to_goal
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
  name: grid
  path: null
  backend: torch
  model:
    _target_: dred.generators.vae.autoregressive.AutoregressiveVAE
    width: 64
    reach: 3
    kl_weight: 0.7
  training:
    epochs: 80
    batch_size: 16
    lr: 0.008
    anneal_lr: true
    symmetries: false
    hold_out: []
    seed: 0
    threads: 1
student:
  _target_: dred.students.ppo.PPOStudent
  num_envs: 512
  rollout_steps: 64
  bootstrap_time_limit: false
  normalise: false
  overlap: false
  forget_every: null
  network:
    encoder: dense
    width: 64
    core: gru
    hidden: 64
    head_width: 0
  ppo:
    lr: 0.004
    anneal_lr: true
    adam_eps: 1.0e-05
    epochs: 1
    minibatches: 8
    gamma: 0.995
    gae_lambda: 0.95
    clip: 0.2
    clip_value: false
    value_weight: 0.5
    entropy_weight: 0.01
    max_grad_norm: 0.5
    scale_advantages: true
teacher:
  generator:
    _target_: dred.generators.basic.like_data
    points: 6
    interpolation: polar
    fixed_point: false
    symmetries: false
  _target_: dred.curriculum.teachers.replay.Replay
  replay_chance: 1.0
  proposals: 384
  propose_every: 3
  scoring_episodes: 1
  parents: null
  schedule: fixed
  min_fill: 0.5
  buffer:
    use_dataset: true
    capacity: 40000
    staleness: 0.05
    staleness_support: dataset
    smoothing: 0.0
    admit: solved
    admit_by: secondary
    admit_above: null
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
updates: 1400
checkpoint_interval: 25
archive_interval: 350
screenshot_interval: 350
held_out_interval: 100
curriculum:
  capacity: 40000
  dataset_temperature: 1.0
  secondary_temperature: 3.0
  random_temperature: 1.0
  proposals: 384
  propose_every: 3
  scoring_episodes: 1
  edit_parents: 64
  designed_levels: 128
  design_every: 4
  sfl_candidates: 4000
  sfl_keep: 200
  sfl_every: 25
