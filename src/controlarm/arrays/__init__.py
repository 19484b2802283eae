"""What the aligner and the ranking both do with rows: checks, devices, threads and inner products."""
