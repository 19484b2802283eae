"""Connected groups of duplicates, and sampling by group."""
