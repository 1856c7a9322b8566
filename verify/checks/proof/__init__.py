"""Proofs of identities: exact algebra in which values of Φ and exp are symbols, reduced by S = 0."""
