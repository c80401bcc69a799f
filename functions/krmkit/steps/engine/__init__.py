"""The function contract, the steps, and how they are run. It knows no function but by its registry row."""
