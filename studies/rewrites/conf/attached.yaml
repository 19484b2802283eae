# Written by `controlarm rewrites add`. Delete an entry to take its files out of the study.
system: {}
corpus: {}
ratings: {}
labels: {}
ledger: {}
