source: demo   # `controlarm leakage add` makes another
profile: demo
