"""The search for the steps between two given lines."""
