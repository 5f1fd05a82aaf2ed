"""What readings that are yet to be taken would be worth."""
