"""The command line: a module a command. Options in, text out."""
