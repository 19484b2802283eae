source: demo
corpus: demo
profile: demo
