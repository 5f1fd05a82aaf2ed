"""Where sensors should stand: candidates, the objective and the search."""
