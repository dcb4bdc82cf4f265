version: 2
datasets_root: datasets
threads: 1
overwrite: false
method: uniform
preset: language_actor_critic
seed: 0
log_dir: unfinished
xpid: actor_critic
pretrained_root: pretrained
device: auto
finetune_from: null
checkpoint_basis: updates
held_out: test
held_out_levels: 100
held_out_first: true
held_out_greedy: true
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
  _target_: dred.students.language.actor_critic.LanguageActorCritic
  model: tiny_model
  view: words
  answer: auto
  critic: null
  aggregator: monte_carlo
  improver: best_judged
  num_rollouts: 4
  n_mc_trajs: 2
  history: 3
  num_policy_sample: 0
  max_use_action: 10
  mask_temperature: 0.7
  exploration: 0.2
  gamma: 0.9
  example: true
  epochs: 1
  batch_size: 32
  sampling:
    temperature: 1.0
    answer_tokens: 256
    context_tokens: 25600
    top_k: 50
    top_p: 0.95
  judging:
    temperature: 0.1
    answer_tokens: 1024
    context_tokens: 25600
    top_k: 50
    top_p: 0.95
  tuning:
    kind: auto
    lr: 0.02
    rank: 2
    alpha: 16
    max_grad_norm: 1.0
    micro_batch: null
    dtype: float32
  connection:
    timeout: 120
    retries: 2
    parallel: 8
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
updates: 2
checkpoint_interval: 1
held_out_interval: 1
