"""The `clwe` command: one thin module per subcommand."""
