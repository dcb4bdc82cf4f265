# @package teacher
# ACCEL's edits of random levels, under SFL's score: how near to half of a level's episodes are solved.
built_in: accel_sfl

tuned:
  maze/best: &best
    curriculum: {capacity: 4000, propose_every: 1, proposals: 96, scoring_episodes: 3}
  maze/long: *best
  maze/fast: *best
