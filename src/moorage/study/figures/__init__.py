"""A study's figures, drawn from its tables and maps."""
