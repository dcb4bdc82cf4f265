# @package teacher
# Robust PLR that starts from empty rooms and edits them.
built_in: accel

tuned:
  minigrid/fast: &fast
    curriculum: {capacity: 4000, propose_every: 1, proposals: 192, scoring_episodes: 1}
  minigrid/long: *fast
  maze/fast: *fast
  key_door/fast: *fast
  maze/long: *fast
  minigrid/paper: &paper
    teacher:
      parents: ${curriculum.edit_parents}
      generator: {edits: 5}
      buffer: {priorities: {primary: {score: positive_value_loss}}}
  maze/paper: *paper
