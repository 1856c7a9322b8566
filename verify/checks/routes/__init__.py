"""Whether the deterministic routes agree."""
