"""The parts of the `loss` command: rules evaluated over a sweep, cross-checked, compared and shown."""
