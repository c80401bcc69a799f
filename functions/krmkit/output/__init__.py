"""Where a run ends: the output folder, diffs, reports and the terminal."""
