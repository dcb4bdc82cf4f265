"""What the worlds under MiniGrid's rules share: Cave Escape, mazes, and key and door."""
