"""Annotation of record streams in shards, on local processes or a Dask cluster."""
