"""Counting and pricing any model: a run, a network file from any tool, or a torch module."""
