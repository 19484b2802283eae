source: demo
experiment: baselines  # a file of conf/experiment
encoder: auto          # for embedding similarity: auto, none, or an entry of conf/encoders.yaml
