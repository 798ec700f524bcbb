"""The public functions and their result objects, re-exported by `lsqwork`."""
