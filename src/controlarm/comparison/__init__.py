"""`compare`: the effect of a leak on any model, in one call."""
