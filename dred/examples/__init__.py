"""What the README's first example needs, so that it runs wherever dred is installed."""
