"""Each file here is found by `choice.py`, and holds one subclass of `Noise` or of `Structure`."""
