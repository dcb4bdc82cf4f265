"""Sources of new levels."""
