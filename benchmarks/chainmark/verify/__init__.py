"""Is a sampler right? `judge` puts the checks together."""
