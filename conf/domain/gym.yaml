# @package _global_
domain:
  _target_: dred.domains.gym.domain.GymDomain
  env: null  # a Gymnasium id
  # The parameters that make a level.
  # Each name has one of: [lowest, highest], {log: [lowest, highest]}, {whole: [lowest, highest]},
  # {choice: [ice, mud]} or bool. The columns of dataset.path fill in the rest.
  parameters: null
  integers: []  # the [lowest, highest] parameters that are rounded
  # For levels that are rows of text, in dataset.path: true, or
  # {valid: module.function, symmetries: true}, each of which is optional.
  tiles: null
  solved_at: null  # the least return that solves a level
  apply: null  # module.function(env, values), where setting attributes will not do
  env_kwargs: {}  # keyword arguments for making the environment
  max_steps: null  # the most steps in an episode; null: the environment's own limit

# Uniform within the bounds, or random seeds. A table's own train and test rows come first.
suites:
  train: ["gym_random:train"]
  test: ["gym_random:test"]
  validation: ["gym_random_validation:all"]

# What changes under each preset.
tuned:
  fast: &fast
    updates: 200
    checkpoint_interval: 20
    archive_interval: 50
    screenshot_interval: 50
    held_out_interval: 20
    held_out_levels: 32
    student:
      num_envs: 32
      rollout_steps: 64
      forget_every: null
      normalise: true
      bootstrap_time_limit: true
      network: {encoder: auto, hidden: 64, head_width: 32}
      ppo: {lr: 2.0e-3, epochs: 4, minibatches: 4, gamma: 0.97, gae_lambda: 0.9, entropy_weight: 0.003}
    curriculum:
      capacity: 256
      secondary_temperature: 2.0
      proposals: 12
      propose_every: 8
      scoring_episodes: 1
      edit_parents: 4
      sfl_candidates: 64
      sfl_keep: 16
      sfl_every: 50
  smoke:
    held_out_levels: 4
    student: {num_envs: 4, normalise: true, bootstrap_time_limit: true, network: {encoder: auto}}
    curriculum: {proposals: 4}
  paper:
    student: {normalise: true, bootstrap_time_limit: true, network: {encoder: auto}}
  best:
    student: {num_envs: 32, normalise: true, bootstrap_time_limit: true, network: {encoder: auto}}
  long: *fast
