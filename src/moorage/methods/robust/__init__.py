"""`robust`: clean the record, learn its Gaussian model, validate that, and place sensors. See docs/model.md."""
