"""Divide and conquer: a close formula shows how a law falls into parts, which are searched apart and joined."""
