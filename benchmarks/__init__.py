"""Speed, measured beside a baseline in the same run. `make bench` runs all of it."""
