"""The command line: flags in, tables or JSON out. Heavy libraries load inside the commands."""
