"""From a command line to a call of `fx.commands`. The grammar names each command's handler."""
