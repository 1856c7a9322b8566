"""What a run found, as a page, as files for people and programs, and on the terminal."""
