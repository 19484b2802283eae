"""What people rate and label: the samples, their sheets, and what comes back."""
