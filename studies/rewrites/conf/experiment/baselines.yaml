# B0, B1 and any outside systems, which every experiment has.
systems: {}
