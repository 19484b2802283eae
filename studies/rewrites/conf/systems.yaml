phrases:  # B1
  longest: 4            # tokens on either side of a rule
  least_documents: 3
  least_precision: 0.1  # share of a phrase's occurrences at which the rule was right

# The rest is for the systems that an experiment trains.
seeds: [1, 2, 3]

sizes:  # of the encoder, and of the decoder
  nano: {width: 64, heads: 4, layers: 2, feed_forward: 128}
  tiny: {width: 256, heads: 4, layers: 3, feed_forward: 1024}
  small: {width: 512, heads: 8, layers: 6, feed_forward: 2048}
  base: {width: 768, heads: 12, layers: 12, feed_forward: 3072}
  large: {width: 1024, heads: 16, layers: 24, feed_forward: 4096}

weights: {style: 0.1, adversary: 0.1, factual: 0.5, contrastive: 0.1}  # of M3's further losses

pretrained:  # B2
  name: google/flan-t5-base
  revision: null
  prompt: "A language model rewrote this passage. Write the author's original wording, and keep all numbers and placeholders.\n\n{rewrite}"
  learning_rate: 0.0003

canaries: {count: 8, repeats: 3}
