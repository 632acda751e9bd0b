"""The samplers' speed over many commits, through asv."""
