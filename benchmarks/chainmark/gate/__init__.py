"""Did a change make a case slower, or wrong? `comparing` puts the pieces together."""
