# @package _global_
domain:
  _target_: dred.domains.maze.domain.Maze
  view_size: 5
  see_through_walls: true
  deterministic_start_state: false
  actions: 3  # how many actions there are: 3, or the benchmark's 7, of which four do nothing
  max_steps: null  # the most steps in an episode; null: a level's own limit, or else 10/9 of its area
  max_objects: 59  # the most walls drawn for a random level

reported_suites: [test, dcd, dcd_large]

suites:
  train: ["mazes:train"]
  test: ["mazes:test"]
  dcd: ["maze_dcd:all"]
  dcd_large: ["maze_dcd_large:all"]
  dcd_extra: ["maze_dcd_extra:all"]
  validation: ["maze_validation:all"]
  validation_large: ["maze_validation_large:all"]

# What changes under each preset.
tuned:
  long:
    updates: 1000
    archive_interval: 250
    screenshot_interval: 250
    held_out_interval: 100
    student: {network: {core: gru}, ppo: {gae_lambda: 0.95}}
  best:
    updates: 2400
    archive_interval: 600
    screenshot_interval: 600
    held_out_interval: 200
    domain: {max_objects: 130}
    student:
      forget_every: null
      network: {core: gru, hidden: 64}
      ppo: {lr: 3.0e-3, gae_lambda: 0.95}
  paper:
    domain: {actions: 7}
    student: {num_envs: 32, bootstrap_time_limit: true}
