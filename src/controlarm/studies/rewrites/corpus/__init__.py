"""From users' tables or the demo to validated pairs in placeholder form."""
