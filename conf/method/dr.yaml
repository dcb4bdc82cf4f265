# @package teacher
# Domain randomisation: a new random level for every episode.
built_in: dr

tuned:
  maze/long:
    student: {ppo: {entropy_weight: 0.003}}
