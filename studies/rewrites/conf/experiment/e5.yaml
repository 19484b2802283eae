# E5: ablations of M3, and M1 with and without a prefix of metadata.
reference: M3
systems:
  M3: {model: M3}
  M2: {model: M2}  # M3 on the token loss alone
  M3-no-style: {model: M3, without: [style]}
  M3-no-adversary: {model: M3, without: [adversary]}
  M3-no-factual: {model: M3, without: [factual]}
  M3-no-contrastive: {model: M3, without: [contrastive]}
  M3-no-copy: {model: M3, without: [copy]}
  M1: {model: M1}
  M1-prefix: {model: M1, prefix: true}
