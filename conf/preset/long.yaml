# @package _global_
# The budget of the published comparison. The student is student/long.yaml.
updates: 500  # the run's length, in batches of experience learned from
checkpoint_interval: 25  # updates between saves of all state; 0: only at the end
archive_interval: 100  # updates between kept copies of the weights; 0: never
screenshot_interval: 100  # updates between pictures of the levels drawn; 0: never
held_out_interval: 25  # updates between scorings of the held_out suite; 0: never

# The numbers in the methods' files that depend on the size of a rollout.
# A method that did better with values of its own has them under `tuned` in its file.
curriculum:
  capacity: 12000  # how many generated levels the buffer holds
  dataset_temperature: 1.0  # of the ranks of the data's levels; lower favours the best more
  secondary_temperature: 1.3  # of the ranks of all solved levels, in DRED's second priority
  random_temperature: 1.0  # of the ranks under methods with no data, such as robust_plr
  proposals: 384  # new levels made at a time
  propose_every: 2  # updates of replay between two batches of proposals
  scoring_episodes: 2  # episodes played on a new level to judge it
  edit_parents: 64  # how many of the levels just replayed are edited, or batch for all
  designed_levels: 128  # levels that a learned designer makes at a time
  design_every: 4  # updates between two batches of designed levels
  sfl_candidates: 4000  # random levels that SFL tries at each refresh
  sfl_keep: 200  # how many of those it keeps
  sfl_every: 25  # updates between two of SFL's refreshes
