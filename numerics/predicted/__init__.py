"""p growing with n, in double precision: predictions at a sample size, and starts for the routes."""
