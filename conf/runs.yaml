defaults:
  - common
  - _self_

base_path: runs  # the folder that holds the runs
xpid: null  # only the run of this name
prefix: null  # only the runs whose names begin with this

hydra:
  help:
    header: |
      dred runs base_path=runs: list the runs, with their state, their latest validation scores and
      the settings that differ.
