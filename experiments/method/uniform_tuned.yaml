# @package _global_
# Uniform sampling with a student tuned for it. The values are in ../tuning/.
defaults:
  - uniform
