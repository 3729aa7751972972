"""Datasets, and scenarios drawn on demand, over Arrow Flight."""
