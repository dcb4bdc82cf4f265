# @package teacher
# Domain randomisation: a new random level for every episode.
defaults:
  - /generator@generator: random
  - _self_

_target_: dred.curriculum.teachers.random.RandomTeacher

tuned:
  maze/long:
    student: {ppo: {entropy_weight: 0.003}}
