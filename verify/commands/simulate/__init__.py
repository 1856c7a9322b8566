"""`simulate`: one Monte Carlo study beside its theory."""
