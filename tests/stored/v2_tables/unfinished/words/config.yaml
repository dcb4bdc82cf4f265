version: 2
datasets_root: datasets
threads: 1
overwrite: false
method: plr
preset: smoke
seed: 0
log_dir: unfinished
xpid: words
pretrained_root: pretrained
device: auto
finetune_from: null
checkpoint_basis: updates
held_out: test
held_out_levels: 4
held_out_first: false
held_out_greedy: false
extend: false
until: null
tensorboard: false
wandb: false
domain:
  _target_: dred.domains.gym.domain.GymDomain
  env: CartPole-v1
  parameters:
    gravity:
    - 6.02
    - 11.98
  integers: []
  solved_at: 11
  apply: null
  env_kwargs: {}
  max_steps: 12
suites:
  train:
  - gym_random:train
  test:
  - gym_random:test
  validation:
  - gym_random_validation:all
dataset:
  _target_: dred.domains.random_recipe.RandomRecipe
  name: gym_random_small
  path: words.csv
  seed: 0
  train: 8
  test: 8
vae:
  name: mixture
  path: null
  backend: torch
  model:
    _target_: dred.generators.vae.mixture.TableMixture
    most_gaussians: 10
  training:
    epochs: 30
    batch_size: 32
    lr: 0.005
    anneal_lr: true
    symmetries: false
    hold_out: []
    seed: 0
    threads: 1
student:
  _target_: dred.students.ppo.PPOStudent
  num_envs: 4
  rollout_steps: 32
  bootstrap_time_limit: true
  normalise: true
  overlap: false
  forget_every: null
  network:
    encoder: auto
    width: 4
    core: lstm
    hidden: 8
    head_width: 0
  ppo:
    lr: 0.03
    anneal_lr: true
    adam_eps: 1.0e-05
    epochs: 1
    minibatches: 2
    gamma: 0.995
    gae_lambda: 0.98
    clip: 0.2
    clip_value: false
    value_weight: 0.5
    entropy_weight: 0.01
    max_grad_norm: 0.5
teacher:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 4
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
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
updates: 6
checkpoint_interval: 2
archive_interval: 0
screenshot_interval: 0
held_out_interval: 3
curriculum:
  capacity: 16
  dataset_temperature: 1.0
  secondary_temperature: 1.0
  random_temperature: 1.0
  proposals: 4
  propose_every: 1
  scoring_episodes: 2
  edit_parents: 4
  designed_levels: 8
  design_every: 2
  sfl_candidates: 16
  sfl_keep: 4
  sfl_every: 3
