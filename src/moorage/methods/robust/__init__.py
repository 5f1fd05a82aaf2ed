"""`robust`: clean the record, learn its Gaussian model, validate that, and place sensors."""
