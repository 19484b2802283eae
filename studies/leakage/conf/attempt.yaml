# Raised by a run in which a fit fails, so that DVC does not count the fit stage as done.
attempt: 0
