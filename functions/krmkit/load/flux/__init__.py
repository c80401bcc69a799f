"""What Flux builds: its units, artifacts and variables."""
