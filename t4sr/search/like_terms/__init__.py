"""Finds sums of like terms: their number, their shape and their baseline."""
