"""Formulas: the operator table, prefix and normal forms, compiled evaluation, parsing and printing."""
