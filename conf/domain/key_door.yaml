# @package _global_
domain:
  _target_: dred.domains.key_door.domain.KeyDoor
  view_size: 5
  see_through_walls: true
  deterministic_start_state: false
  max_steps: null  # the most steps in an episode; null: 10/9 of the level's area
  max_objects: 60  # walls drawn for a random level

reported_suites: [train, test, degen, large]

suites:
  train: ["keys:train"]
  test: ["keys:test"]
  degen: ["keys_degen:all"]
  large: ["keys_large:all"]
  validation: ["keys_validation:all"]

# What changes under each preset.
tuned:
  best:
    held_out_interval: 100
    student:
      forget_every: null
      network: {core: gru, hidden: 64}
      ppo: {lr: 4.0e-3, gae_lambda: 0.95}
