# @package teacher
# Sampling for Learnability: random levels that are solved about half the time.
built_in: sfl
