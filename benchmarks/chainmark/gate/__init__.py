"""Did a change make a case slower, or wrong? `comparison` puts the pieces together."""
