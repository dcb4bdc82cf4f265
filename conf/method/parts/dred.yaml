# @package teacher
# A base for methods of your own: DRED without its generator.
defaults:
  - replay
  - _self_

buffer:
  staleness_support: dataset
  admit_by: secondary
  admit: solved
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
