"""What Kubernetes objects mean: containers and their flags, references, label selectors and names."""
