"""What users call: the estimators, `fit_formula` and `fit_system`, which join the search to the results."""
