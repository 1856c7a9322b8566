"""The language of formulas: its names, the scope of a claim, and its evaluation at a point."""
