# `controlarm review FILE` pins each file of decisions on near-duplicates here, under the name of its source.
{}
