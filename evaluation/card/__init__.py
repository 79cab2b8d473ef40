"""The dataset card: a dataset's own report, which needs no run."""
