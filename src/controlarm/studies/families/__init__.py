"""The study of held-out encoder families, and the semantic controls of any fit."""
