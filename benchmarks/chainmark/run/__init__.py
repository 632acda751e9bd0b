"""`run` and `verify`, which put timing, verdicts and profiles together."""
