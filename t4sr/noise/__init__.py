"""The families of noise, one to a file, and tests of whether residuals are only noise."""
