"""One module per command. Each exports `command` and is imported only when it runs."""
