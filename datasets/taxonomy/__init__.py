"""Classes, their bins, and the tables that rename, merge and drop them."""
