"""The one reader of LaTeX: a manuscript's formulas, tables and sentences, each with its file and line."""
