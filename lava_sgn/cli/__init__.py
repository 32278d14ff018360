"""The command line: it parses flags, and prints tables or JSON. Slow imports wait until a command runs."""
