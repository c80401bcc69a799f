"""What the commands print: reports in each format, and masked diffs."""
