"""What the commands share about runs: making one, and reading its results."""
