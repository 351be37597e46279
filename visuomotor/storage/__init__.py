"""Result folders and run files: writing them, and opening them again."""
