"""Runs a Network on inputs, in the engine, in Lava or as C, and counts what happens."""
