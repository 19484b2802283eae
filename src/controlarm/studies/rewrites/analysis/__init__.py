"""From scores and outputs to tables of findings."""
