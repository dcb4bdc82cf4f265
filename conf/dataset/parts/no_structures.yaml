# Read before a recipe that lists its structures, so that it inherits none.
structures: null
