"""What grid worlds share."""
