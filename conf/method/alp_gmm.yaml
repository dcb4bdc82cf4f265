# @package teacher
# Levels that are vectors, drawn from where the return is changing most.
built_in: alp_gmm
