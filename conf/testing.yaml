# How eval and report test a run.
defaults:
  - common
  - _self_

base_path: runs
xpid: null  # one run
prefix: null  # or every run whose name begins with this; with neither, all of them
episodes: 1  # on each level
greedy: false
deterministic_start_state: null  # null: as in training
max_steps: null  # null: each level's own limit, or else as in training
seed: 0
batch_size: 2048
cvar_alpha: 0.1
dataset_path: null  # where the runs' own levels are, if they are not found
trust: []  # modules of your own that a run's environment needs, or the folder of its model
device: cpu  # cuda pays for a large language model
