"""A run as one self-contained HTML page, with the same figures as JSON and Markdown."""
