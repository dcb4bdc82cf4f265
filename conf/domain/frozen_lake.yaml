# @package _global_
domain:
  _target_: dred.domains.frozen_lake.domain.FrozenLake
  slippery: false  # a move goes as chosen or to either side, each with chance 1/3
  max_steps: 8  # the most steps in an episode

suites:
  train: ["lakes:train"]
  test: ["lakes:test"]
  validation: ["lakes_validation:all"]
  told: ["lakes_told:test"]  # these two are the language students' test and validation
  told_validation: ["lakes_told_validation:all"]

# What changes under each preset.
tuned:
  fast: &fast
    updates: 300
    archive_interval: 100
    screenshot_interval: 100
    held_out_interval: 20
    student:
      forget_every: null
      rollout_steps: 32
      network: {width: 128, hidden: 64}
      ppo:
        lr: 3.0e-3
        minibatches: 4
        gamma: 0.95
        gae_lambda: 0.95
    curriculum:
      capacity: 4000
      dataset_temperature: 2.0
      secondary_temperature: 2.0
      propose_every: 12
  long: *fast
  grpo: &language
    domain: {max_steps: 10}
    suites:
      train: ["lakes_told:train"]
      test: ["lakes_told:test"]
      validation: ["lakes_told_validation:all"]
  language_actor_critic: *language
  verbal_actor_critic: *language
  prompting: *language
