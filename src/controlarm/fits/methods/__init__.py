"""The built-in methods. Each imports torch only once it is asked to fit, so that planning a run stays quick."""
