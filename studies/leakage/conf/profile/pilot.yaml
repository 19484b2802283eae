# Three random controls and no other arm: a check that the method runs, which gives no effect away.
purpose: pilot
methods: [probe]  # probe, neighbours, imported, or a file of the study's methods/; the first is primary
fit_seeds: [0]  # give a noisy model several
masks: 3
clean_by: [ids, detectors]
match_classes: false  # whether a random mask removes as many rows of each class
margin: 0.01  # the smallest loss that matters, in the primary method's metric
