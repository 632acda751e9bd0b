"""Where the time goes, line by line. `tasks` puts the pieces together, in a worker."""
