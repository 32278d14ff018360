"""Trainings, from data and settings to finished and scored runs."""
