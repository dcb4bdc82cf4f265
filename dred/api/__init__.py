"""What `import dred` offers: each command as a function."""
