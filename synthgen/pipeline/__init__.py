"""From history too large for one machine to a dataset. Each stage is tasks for an engine, with files in between."""
