# The editing model, which suits a few thousand real pairs.
seeds: [1]
systems:
  editor: {model: editor}
