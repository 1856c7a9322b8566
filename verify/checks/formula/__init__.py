"""The audit of an identity: its test on points, its counterexample, its repair and its worked steps."""
