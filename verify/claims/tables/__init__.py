"""Printed tables: from a file to a grid of text, from its headings to columns, from its cells to claims."""
