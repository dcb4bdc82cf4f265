# For language students: few lakes, since each new board costs a pass through the model.
defaults:
  - lakes
  - _self_

name: lakes_told
train: 256
sizes: [2, 5]
max_steps: 8  # the steps in which a lake can be solved; an episode may last longer
