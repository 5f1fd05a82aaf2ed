"""What an array designer asks for: named in `listing`, checked by `model`, and put on cells by `brief`."""
