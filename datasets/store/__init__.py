"""The FiftyOne dataset that records items, findings, decisions, splits and predictions."""
