"""What `krmkit inventory` says of each cluster, and its formats."""
