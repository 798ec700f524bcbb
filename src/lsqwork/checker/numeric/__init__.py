"""Work on data: names are resolved to the quantities of one fit, and each relation is computed exactly."""
