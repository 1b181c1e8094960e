"""How a model meets the data: data sets, named constants, likelihoods, the one fitter, and errors."""
