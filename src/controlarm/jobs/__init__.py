"""Many resumable jobs, on local processes or Dask."""
