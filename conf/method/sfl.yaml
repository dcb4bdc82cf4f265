# @package teacher
# Sampling for Learnability: random levels that are solved about half the time.
defaults:
  - /generator@generator: random
  - _self_

_target_: dred.curriculum.teachers.sfl.LearnabilityTeacher
candidates: ${curriculum.sfl_candidates}
episodes: 4
keep: ${curriculum.sfl_keep}
refresh_every: ${curriculum.sfl_every}
kept_share: 0.5
