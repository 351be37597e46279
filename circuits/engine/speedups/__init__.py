"""General steps from a plain blueprint to a faster one that does the same. Each file holds one."""
