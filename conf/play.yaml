defaults:
  - common
  - domain: minigrid
  - _self_

source: test  # a file of levels, a suite or a dataset
level: 0  # the level's position in the source, from 0
agent: null  # a run's folder; null: the oracle
trust: []  # modules of your own that the agent's run may import
out: edited.txt  # where edited levels are saved
seed: 0  # of the episodes' random numbers

hydra:
  help:
    header: |
      dred play source=my_levels.txt agent=runs/NAME: play or edit a level in the terminal, and
      watch an agent try it.
