"""The Python interface. Its names are found on `synthgen` itself."""
