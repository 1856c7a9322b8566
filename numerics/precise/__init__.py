"""The limit theory at high precision, by the symbolic and the quadrature route."""
