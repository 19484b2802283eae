"""What is fitted under a mask: the Method protocol, one fit, and how fits are stored."""
