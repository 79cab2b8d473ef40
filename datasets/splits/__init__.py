"""Grouped, stratified, seeded splits."""
