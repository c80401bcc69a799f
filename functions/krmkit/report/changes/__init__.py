"""What changes on each cluster between two revisions, for `krmkit diff`."""
