"""Reads tables as people save them."""
