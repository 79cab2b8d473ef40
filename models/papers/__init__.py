"""The methods of five papers on waste classification."""
