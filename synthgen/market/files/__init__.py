"""From files as vendors and spreadsheets write them to typed rows of bars, before any repair."""
