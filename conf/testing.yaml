# How eval and report test a run.
defaults:
  - common
  - _self_

base_path: runs  # the folder that holds the runs
xpid: null  # the name of one run
prefix: null  # every run whose name begins with this; with neither, all runs
episodes: 1  # episodes on each level
greedy: false  # take the likeliest action, and do not sample one
deterministic_start_state: null  # always start facing the same way; null: as in training
max_steps: null  # the most steps in an episode; null: each level's own limit, or else as in training
seed: 0  # of the episodes' random numbers
batch_size: 2048  # episodes played at once
cvar_alpha: 0.1  # the share of levels, the worst ones, that CVaR averages
dataset_path: null  # where the runs' own levels are, if they are not found
trust: []  # modules of your own that a run's environment needs, or the folder of its model
device: cpu  # cpu, cuda or auto; cuda pays for a large language model
