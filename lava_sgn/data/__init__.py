"""Clips on disk, read into one record and turned into network inputs. Nothing here imports torch."""
