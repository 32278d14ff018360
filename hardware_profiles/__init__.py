"""Counting a Network's operations, pricing them with hardware profiles, and placing it on a chip's cores."""
