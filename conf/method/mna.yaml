# @package teacher
# Maximised negative advantage (Mead et al., 2026): ACCEL's edits of random levels, under its own score.
built_in: mna

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000, propose_every: 1, proposals: 192, scoring_episodes: 1}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long:
    curriculum: {capacity: 4000, propose_every: 1, proposals: 192, scoring_episodes: 1, random_temperature: 0.5}
