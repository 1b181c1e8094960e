"""Formulas with named constants, systems of them, and the syntax in which users write them."""
