# @package teacher
# A learned designer that is rewarded where a second student does better than the first.
defaults:
  - minimax
  - _self_

designer:
  ppo:
    entropy_weight: 0.01
antagonist: ${student}  # the second student, with the settings of student
