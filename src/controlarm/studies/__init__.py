"""One folder a study, with its settings, plan, analysis and report. None imports another."""
