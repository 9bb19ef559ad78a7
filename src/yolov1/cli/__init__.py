"""The command line: a thin file for each command, which imports its work only when run."""
