"""The two ways in which a frozen network is run."""
