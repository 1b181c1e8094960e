"""Random formulas and their tables, by the paper's recipe. Nothing here imports Paddle."""
