"""What a message may quote, and how text is made safe to print."""
