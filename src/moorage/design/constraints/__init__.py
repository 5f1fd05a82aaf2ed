"""What an array designer asks for: checked by `model`, and put on a field's cells by `brief`."""
