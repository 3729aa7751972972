"""Learn a market from its history, and write new histories of it."""
