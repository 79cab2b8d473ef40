"""The drawn pictures that the demo runs on."""
