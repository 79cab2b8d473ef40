"""One module for each command, named after it. `wastebench.api` is their public face."""
