"""The subcommands of `skillvc rules`."""
