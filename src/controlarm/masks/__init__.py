"""Arms, their masks and their audits."""
