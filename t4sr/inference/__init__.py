"""From a model and data to a posterior: problems, the fitter, starting values, evidence and errors."""
