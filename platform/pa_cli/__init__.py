"""The `arcloop` command. Heavy imports wait until a command needs them."""
