"""Metering a job's energy, and adding it up."""
