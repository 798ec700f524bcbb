"""Detection of the dialect, header, body and summary rows of a table."""
