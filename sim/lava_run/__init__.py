"""The Lava back end. Only the supervised subprocess loads `session`, `wiring` and `processes`."""
