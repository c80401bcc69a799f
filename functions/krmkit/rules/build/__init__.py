"""Whether each unit builds as its manager would build it."""
