version: 2
datasets_root: datasets
threads: 1
overwrite: false
method: plr
preset: grpo
seed: 0
log_dir: finished
xpid: grpo
pretrained_root: pretrained
device: auto
finetune_from: null
checkpoint_basis: updates
held_out: test
held_out_levels: 100
held_out_first: false
held_out_greedy: false
extend: false
until: null
tensorboard: false
wandb: false
domain:
  _target_: dred.domains.frozen_lake.domain.FrozenLake
  slippery: false
  max_steps: 3
suites:
  train:
  - lakes_told:train
  test:
  - lakes_told:test
  validation:
  - lakes_told_validation:all
  told:
  - lakes_told:test
  told_validation:
  - lakes_told_validation:all
dataset:
  _target_: dred.domains.frozen_lake.domain.LakeRecipe
  name: few_lakes
  path: null
  seed: 0
  train: 6
  test: 4
  sizes:
  - 2
  - 3
  p:
  - 0.6
  - 0.85
  max_steps: 8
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
  _target_: dred.students.language.grpo.GRPOStudent
  model: tiny_model
  view: words
  answer: auto
  workflow: null
  groups: 2
  group_size: 4
  steps: 1
  samples_per_step: null
  clip: 0.2
  kl_weight: 0.0
  entropy_weight: 0.08
  per_turn: false
  sampling:
    temperature: 1.0
    answer_tokens: 256
    context_tokens: 25600
    top_k: 0
    top_p: 1.0
  tuning:
    kind: auto
    lr: 0.02
    rank: 2
    alpha: 16
    max_grad_norm: 1.0
    micro_batch: null
    dtype: float32
teacher:
  _target_: dred.teachers.replay.ReplayTeacher
  replay_chance: 1.0
  schedule: fixed
  min_fill: 0.5
  proposals: 36
  propose_every: 2
  scoring_episodes: 4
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
        score: learnability
        support: dataset
        transform: rank
        temperature: 1.0
        epsilon: 0.05
        weight: 1.0
archive_interval: 0
screenshot_interval: 0
curriculum:
  capacity: 512
  dataset_temperature: 1.0
  secondary_temperature: 1.0
  random_temperature: 1.0
  proposals: 36
  propose_every: 2
  scoring_episodes: 4
  edit_parents: 4
  designed_levels: 16
  design_every: 2
  sfl_candidates: 128
  sfl_keep: 32
  sfl_every: 10
updates: 4
checkpoint_interval: 4
held_out_interval: 10
