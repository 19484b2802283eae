"""Users' tables in, safe tables out."""
