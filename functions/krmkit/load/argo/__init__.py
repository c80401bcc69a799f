"""What Argo CD builds: its Applications and ApplicationSets."""
