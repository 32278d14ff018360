"""Runs a Network on inputs, in the engine or in Lava, and counts what happens."""
