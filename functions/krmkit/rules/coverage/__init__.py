"""What could not be followed or checked, so that silence never passes for success."""
