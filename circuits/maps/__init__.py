"""Sensorimotor maps between the retinae, the eyes and the arm."""
