"""Copies of the user's functions in which library names stand for something faster."""
