"""Monte Carlo: samples from a population, and studies of the rules fitted to them."""
