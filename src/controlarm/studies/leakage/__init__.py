"""The leakage study: any method on one training set and one test set, with and without the rows that leak."""
