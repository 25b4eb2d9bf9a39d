"""The command line and the replay viewer."""
