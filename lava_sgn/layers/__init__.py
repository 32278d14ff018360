"""Layers that train in torch and lower to the nodes of a Network."""
