# @package teacher
# A limit on one column of the levels, which rises and falls with the solved rate.
built_in: ladder
