# @package teacher
# Predicts each level's outcome, and trains where it varies and there is room to improve.
built_in: frontier
