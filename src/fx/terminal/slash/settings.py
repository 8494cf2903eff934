"""Commands that change a saved setting."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

import libfx
from fx.agent.launch import Launch
from fx.commands.config import get_setting, set_setting, unset_setting
from fx.commands.dialog import NoAnswer
from fx.commands.slash.table import misuse
from fx.config.declaring import Setting
from fx.config.reference import shown
from fx.config.settings import SETTINGS, Settings, StatusLine
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.picker import Picker, Row

_ELSEWHERE = {
    *("provider", "models", "model", "codex_model", "grok_model", "effort", "fast_mode", "ultrafast_mode"),
    *("yolo_acknowledged", "auto_upgrade", "update_channel"),
    *("notifications.max", "context_limits", "slash_menu_categories"),
}
"""The settings that the page leaves out: they have a command of their own, no effect, or little use."""
_SAFETY = ("permission_mode", "sandbox")


class SettingsPage(Picker):
    """A setting with few values changes in place. For any other, it closes with that setting's name."""

    keys = ("↑↓ move", "Enter change", "Esc close")

    def __init__(self, launch: Launch, save: Callable[[str, str], str], at: str | None, query: str) -> None:
        super().__init__("Settings", _rows(launch), at=at, query=query)
        self._launch = launch
        self._save = save

    def on_choice(self, row: Row) -> None:
        if not (values := _values(SETTINGS[row.key])):
            self.close(row.key)
            return
        self.change(row.key, values[(values.index(row.aside) + 1) % len(values)])

    def change(self, name: str, text: str) -> None:
        try:
            self.warning = self._save(name, text)
            self.rows = _rows(self._launch)
        except libfx.FxError as error:
            self.warning = str(error)
        self.update(name)


async def settings(shell: Shell, words: str) -> None:
    launch = shell.chat.launch
    before = shell.chat.settings
    save = functools.partial(_save, shell)
    page = SettingsPage(launch, save, None, words)
    try:
        while True:
            name = await shell.show(page)
            page = SettingsPage(launch, save, name, page.query)
            question = f"{name}: {SETTINGS[name].help}.\nIts new value, or Enter for the default:"
            with contextlib.suppress(NoAnswer):
                page.change(name, await shell.ask(question))
    finally:
        changed = (each for each in SETTINGS.values() if _value(before, each) != _value(launch.settings(), each))
        if shell.chat.choice and not shell.busy and any(not each.cosmetic for each in changed):
            await shell.use()  # An agent reads its limits once.


async def statusline(shell: Shell, words: str) -> None:
    if words not in StatusLine.__struct_fields__:
        raise misuse("statusline")
    was_on = getattr(shell.chat.settings.status_line, words)
    caveat = _save(shell, f"statusLine.{words}", "off" if was_on else "on")
    shell.say(caveat or f"The status line {'no longer' if was_on else 'now'} shows the {words}.")


async def sound(shell: Shell, words: str) -> None:
    if words not in ("", "on", "off", "max"):
        raise misuse("sound")
    now = shell.chat.settings.notifications
    word = words or ("off" if now.turn_end or now.attention_required else "on")
    also = " It rings after a slow command of yours too." if word == "max" else ""
    said = (
        "The bell is off." if word == "off" else f"The bell rings when a turn ends, and when fx needs an answer.{also}"
    )
    shell.say(_save(shell, "notifications", word) or said)


def _save(shell: Shell, name: str, text: str) -> str:
    """Returns what keeps the new value from holding here, if anything does."""
    launch = shell.chat.launch
    here = get_setting(launch, name).data["source"] == "workspace"
    report = set_setting(launch, name, text, here=here) if text else unset_setting(launch, name, here=here)
    shell.reload()
    return report.text.partition("\n")[2]


def _rows(launch: Launch) -> list[Row]:
    rows = []
    for name, setting in sorted(SETTINGS.items(), key=lambda item: (not item[1].cosmetic, item[0] not in _SAFETY)):
        if not {name, setting.path[0]} & _ELSEWHERE and setting.scope != "workspace":
            facts = get_setting(launch, name).data
            source = "the default" if facts["source"] == "default" else f"from the {facts['source']}"
            value = _written(facts["value"])
            takes = " | ".join(_values(setting))
            note = f"{setting.help}.\n{value}, {source}" + (f" ({takes})" if takes else "")
            rows.append(Row(name, name, setting.help, value, note))
    return rows


def _values(setting: Setting) -> tuple[str, ...]:
    """Every value that it can have, if they are few."""
    if setting.kind is bool:
        return "off", "on"
    return get_args(setting.kind) if get_origin(setting.kind) is Literal else ()


def _value(settings: Settings, setting: Setting) -> Any:
    return functools.reduce(getattr, setting.path, settings)


def _written(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "unset" if value in (None, [], ()) else shown(value)
