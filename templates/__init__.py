"""Layout and wording, shipped inside the package as data."""
