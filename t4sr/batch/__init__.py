"""A formula for each of many tables, on several processes or a Dask cluster."""
