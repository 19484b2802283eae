"""One module a command, each defining `command`. A module imports its heavy libraries only when it runs."""
