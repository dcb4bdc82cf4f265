"""The maze benchmark of DCD (Jiang et al., 2021): MiniGrid with walls and a goal only."""
