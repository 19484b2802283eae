"""The study of held-out encoder families."""
