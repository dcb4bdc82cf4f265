"""Level spaces: what a level is, with no world to play it in."""
