"""Claims about simulations: their protocols, their language, their verdicts and their figures."""
