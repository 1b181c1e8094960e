"""What a fit gives back: laws with their uncertainties, in every written form, saved and plotted."""
