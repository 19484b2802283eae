# Texts of further scenes of a generated source's world.
scenes: 8000
