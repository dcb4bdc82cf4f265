# @package teacher
# Predicts which levels the student will solve, and trains where that is uncertain.
built_in: frontier
