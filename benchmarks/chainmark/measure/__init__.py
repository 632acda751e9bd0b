"""How fast a case is, and what its draws are worth."""
