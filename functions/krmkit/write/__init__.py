"""Everything that writes to users' files: the one writer, the output folder's transaction, and --fix."""
