# @package teacher
# DRED without its generator: replay moves from the dataset to every level that has been solved.
defaults:
  - replay
  - _self_

buffer:
  staleness_support: dataset
  admit_by: secondary
  admit_above: 0.0
  priorities:
    primary:
      weight: [1.0, 0.0]
    secondary:
      score: grounded_value_l1
      support: all
      transform: rank
      temperature: ${curriculum.secondary_temperature}
      epsilon: 0.05
      weight: [0.0, 1.0]
