"""What is to be measured: the case table, the options, and the user's code and data."""
