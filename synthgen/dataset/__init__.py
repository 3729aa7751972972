"""Scenarios on disk: the shard plan, writing, checking, reading and export."""
