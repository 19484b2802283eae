validation:
  checks: [unchanged, chat, length, placeholders]
  length_ratio: [0.4, 2.5]  # characters of the rewrite over those of the original
  most_characters: 20000

split:
  seed: 0
  train: 0.65  # shares of the documents that are not held out
  val: 0.10
  probe: 0.05
  test: 0.20
  jaccard: 0.5  # originals this alike in word 5-grams stay together

analysis:
  seed: 0
  margin: 0.01  # how far number recall may fall below B0's
  replicates: 10000
  development_replicates: 1000  # for val, strata and all else that is exploratory
  era_years: 5
  ambiguity_variants: [A, B, E]  # all variants, where the pairs have none of these

review:
  seed: 0
  raters: 3
  items: 120
  overlap_items: 24
  pilot_items: 20
  written_before: 2018
  error_items: 200
  error_labels:
    - changed number
    - changed citation
    - changed meaning
    - omission
    - addition
    - copied rewrite
    - disfluent
    - repetition
    - chat filler
    - faulty original
    - no error
    - other
