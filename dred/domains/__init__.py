"""The environments that levels belong to."""
