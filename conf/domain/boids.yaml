# @package _global_
domain:
  _target_: dred.domains.boids.domain.Boids
  flock: 16  # how many boids there are
  steps: 64  # steps in an episode
  observation: dred  # what a boid sees: dred, or original for Esquilax's
  reward: dred  # what a boid is paid for: dred, or original for Esquilax's
  collision_penalty: 0.1  # the reward lost in a collision, under reward=original
  max_rotate: null  # the largest turn in a step, in units of pi; null: the level's turn_limit
  max_accelerate: null  # the largest change of speed in a step; null: a quarter of the level's range
  squash: false  # bound actions by tanh, and not by clipping
  groups: null  # kinds of boid: {name: {size: N, and any of the six settings above}}

suites:
  train: ["flocks:train"]
  test: ["flocks:test"]
  validation: ["flocks_validation:all"]

# What changes under each preset.
tuned:
  fast: &fast
    # An environment is a whole flock, so there are fewer of them.
    updates: 300
    archive_interval: 100
    screenshot_interval: 100
    held_out_interval: 20
    student:
      forget_every: null
      num_envs: 32
      rollout_steps: 32
      bootstrap_time_limit: true
      network: {hidden: 64}
      ppo:
        lr: 3.0e-3
        minibatches: 4
        gamma: 0.95
        gae_lambda: 0.95
        entropy_weight: 0.0
    curriculum:
      capacity: 256
      secondary_temperature: 2.0
      proposals: 24
      propose_every: 4
      scoring_episodes: 1
      edit_parents: 8
      sfl_candidates: 128
      sfl_keep: 32
  paper:
    student:
      network:
        encoder: dense
  smoke:
    student:
      num_envs: 4
      rollout_steps: 64
  long: *fast
