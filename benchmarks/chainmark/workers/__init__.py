"""Child processes, and the loop that takes cases through them."""
