"""One thin command for each stage of the families study."""
