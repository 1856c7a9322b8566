"""The simulation route: fitted samples against the limit theory."""
