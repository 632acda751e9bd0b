"""Trials of the user's own functions, before any is copied or compiled."""
