"""Counts, chips as data, pricing, and fitting a Network to cores."""
