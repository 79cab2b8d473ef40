"""The FiftyOne App: its server, and the plugin that reviews items and mistakes in it.

The plugin's JavaScript is in plugin/scripts. It draws and takes keys, and asks for everything else
through operators.py, whose answers come from the plain functions of the other modules.
"""
