"""Every figure, and the HTML reports."""
