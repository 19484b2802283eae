"""Archives, users' data and the demo world, to one identity table."""
