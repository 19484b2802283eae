# Written by `controlarm leakage import`: each table of scores that a schedule was given. The last one counts.
{}
