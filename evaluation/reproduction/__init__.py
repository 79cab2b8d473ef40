"""Repeating a paper's experiments, under its own protocol and under an honest one."""
