"""What the user's functions reach, copies of them, and the fingerprints that key every cache."""
