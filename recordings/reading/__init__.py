"""What every format shares: the mapping, typed tables, the account of a file, and the checks."""
