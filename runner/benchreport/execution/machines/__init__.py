"""Where rounds run: a pool of machines, and their scratch folders, facts, boots and fetched software."""
