"""The Python function behind each command. Each returns what `--json` prints."""
