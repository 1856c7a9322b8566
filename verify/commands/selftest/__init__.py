"""What the verifier catches: true formulas are made wrong, and rewritten into equal forms."""
