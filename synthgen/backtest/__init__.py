"""Strategies on real and synthetic markets. From Python, start at `synthgen.run_backtest`."""
