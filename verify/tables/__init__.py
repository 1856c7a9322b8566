"""Printed tables: from a file to a grid of text, from its headings to a layout, and from its cells to claims."""
