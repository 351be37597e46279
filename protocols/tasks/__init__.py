"""Task files, and what performs them."""
