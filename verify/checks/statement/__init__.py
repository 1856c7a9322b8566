"""The parts of the check of a statement: its logic, its truth at points, and its proof on intervals."""
