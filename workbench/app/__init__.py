"""The FiftyOne App: its server, and the plugin that reviews items in it."""
