"""Files, locks, threads, compilation, messages and other plumbing."""
