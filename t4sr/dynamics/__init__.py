"""From a time series to its differential equations: screened in the weak form, confirmed by integration."""
