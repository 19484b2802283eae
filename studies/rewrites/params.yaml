source: demo
experiment: baselines  # a file of conf/experiment; trial and e3 to e11 add models
budget: quick          # a file of conf/budget
encoder: auto          # for embedding similarity: auto, none, or an entry of conf/encoders.yaml
