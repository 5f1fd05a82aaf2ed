"""A field's own model: its axes, grid, areas, time and units."""
