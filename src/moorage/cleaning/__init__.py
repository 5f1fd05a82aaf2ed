"""From a faulty record to a clean one, and what was distrusted."""
