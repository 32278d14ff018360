"""Telling people apart by their walk: windows, the loss, ranking and the gallery."""
