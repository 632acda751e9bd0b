"""`sample`: choose an implementation, warm up, take the steps in blocks, and judge the run."""
