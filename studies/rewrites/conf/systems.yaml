phrases:  # B1
  longest: 4            # tokens on either side of a rule
  least_documents: 3
  least_precision: 0.5  # share of a phrase's occurrences at which the rule was right
