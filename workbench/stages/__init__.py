"""One module for each stage of the job. `wastebench.api` is their public face."""
