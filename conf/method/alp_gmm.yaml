# @package teacher
# Levels that are vectors, drawn from where the return is changing most.
_target_: dred.curriculum.teachers.alp_gmm.ALPGMMTeacher
fit_every: 250  # episodes
most_gaussians: 10
random_share: 0.2
returns: null  # [lowest, highest]; null: the range seen so far
