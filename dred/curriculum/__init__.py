"""Which levels a student plays: the curriculum, its teachers and their scores."""
