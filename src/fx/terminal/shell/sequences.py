"""Control sequences that both the first frame and the shell send."""

MODES_ON = "\x1b[?2004h\x1b[>1u\x1b[>4;1m"
"""Pastes come in brackets, and Shift+Enter differs from Enter, by kitty's protocol or by xterm's."""
MODES_OFF = "\x1b[>4m\x1b[<u\x1b[?2004l"
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
ASK_BACKGROUND = "\x1b]11;?\x07"
ERASE_DOWN = "\x1b[2K\x1b[C\x1b[J\r"
"""It erases from the second column, since tmux copies a screen that is erased from its corner into its history."""
