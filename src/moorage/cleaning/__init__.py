"""From a faulty record to a clean one, and what was distrusted.

`cleaner` holds the policy, and is the place to start reading. It finds false values in four ways: `survey`
names placeholders and false snapshots, `scatter` tells whether outliers are strewn over the whole record, and
`episodes` and `patches` pick out single faults in a record where they are not. All rest on `fit`, which
predicts each value from the record's patterns (`learn`) and from its neighbours (`chain`). `compress` reduces
the clean record to `modes`, and `record` returns it to the user.
"""
