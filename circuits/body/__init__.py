"""The eyes and the arm, which other circuits steer and feel."""
