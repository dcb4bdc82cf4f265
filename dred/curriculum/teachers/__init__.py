"""Teachers: each hands out levels, and is told what happened on them."""
