"""Claims files and bare tables, read into claims."""
