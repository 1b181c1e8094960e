"""Checked data sets and time series, with their units, dates and labels."""
