"""Zero-shot evaluation of stored runs."""
