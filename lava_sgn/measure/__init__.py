"""Counting and pricing any model: ours, a netx file made elsewhere, or a torch module."""
