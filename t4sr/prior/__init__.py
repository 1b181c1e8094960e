"""What a form costs before the data are seen, and what is ruled out."""
