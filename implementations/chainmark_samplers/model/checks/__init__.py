"""Trials of the user's functions before a run, and the audit of their copies after it."""
