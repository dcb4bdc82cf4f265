# @package _global_
domain:
  _target_: dred.domains.minigrid.domain.CaveEscape
  view_size: 5  # the side of the square that the agent sees, in cells
  see_through_walls: true  # whether the agent sees what lies behind a wall
  deterministic_start_state: false  # always start facing the same way, and not a random one
  actions: 3  # how many actions there are: 3, or MiniGrid's 7, of which four do nothing
  max_steps: null  # the most steps in an episode; null: 10/9 of the level's area
  max_objects: 59  # the most objects in a random level

reported_suites: [train, test, structures, edge, hardcore, classic]  # the suites that `dred report` plays by default

# Named sets of levels, each a list of dataset:split.
# train and test are the splits of a run's own dataset; these stand in where it lacks one.
suites:
  train: ["cave_escape_512_4ts_varp:train"]
  test: ["cave_escape_512_4ts_varp:test"]
  structures: ["cave_escape_112_14ts_varp:all"]
  edge: ["cave_escape_112_14ts_varpl_p5m:all", "cave_escape_112_14ts_p50l_p5m:all"]
  hardcore: ["cave_escape_108_18ts_varp_dim45:all"]
  classic: ["minigrid_classic:all"]
  validation: ["cave_escape_validation:all"]
  validation_edge: ["cave_escape_validation_edge:all"]
  validation_hardcore: ["cave_escape_validation_hardcore:all"]

# What changes under each preset.
tuned:
  paper:
    domain:
      actions: 7
