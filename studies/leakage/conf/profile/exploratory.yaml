# An answer without a registration. After it, no result on the same test set can be confirmatory.
purpose: exploratory
methods: [probe]  # probe, neighbours, imported, or a file of the study's methods/; the first is primary
fit_seeds: [0]  # give a noisy model several
masks: 39
clean_by: [ids, detectors]
match_classes: false  # whether a random mask removes as many rows of each class
margin: 0.01  # the smallest loss that matters, in the primary method's metric
