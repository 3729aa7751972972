"""Keys, access tokens and the audit log."""
