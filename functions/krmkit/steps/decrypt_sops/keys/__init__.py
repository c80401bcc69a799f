"""Who may open what: keys come from whoever runs the command, never from the files being rendered."""
