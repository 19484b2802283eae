source: demo   # a source of the project's conf/source
profile: auto  # demo on a generated source; confirmatory, which needs `controlarm lock`, on any other
