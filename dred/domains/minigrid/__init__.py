"""Cave Escape: MiniGrid levels laid out by Wave Function Collapse."""
