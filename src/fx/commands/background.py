"""`background`: the commands that run, or ran, in the background of a workspace."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

import libfx
from fx.commands.browser import open_browser
from fx.commands.report import Report, columns, table
from fx.execution.records import Record, read_records, tail
from fx.workspace.paths import Workspace
from libfx.host import one_line

if TYPE_CHECKING:
    from fx.execution.jobs import Job

SHOWN_BYTES = 8192


def list_background(workspace: Workspace) -> Report:
    records = read_records(workspace.root)[::-1]
    rows = [(each.id, each.state, each.server_url or "", one_line(each.command, 80)) for each in records]
    data = {"kind": "background", "count": len(records), "records": [_fields(each) for each in records]}
    return Report(data, columns(rows) or "No command has run in the background here.")


def show_background(workspace: Workspace, id: str) -> Report:
    """With the end of its log. `id` may be "last", or the number alone."""
    record = _find(workspace, id)
    rows = {
        "id": record.id,
        "state": record.state + (f" with exit code {record.exit_code}" if record.exit_code is not None else ""),
        "command": one_line(record.command, 400),
        "folder": record.cwd,
        "server": record.server_url,
        "log": record.log_path,
        "note": record.diagnostic,
    }
    data = {"kind": "background_detail", **_fields(record), "expect_url": record.server_url is not None}
    facts = table({name: value for name, value in rows.items() if value})
    return Report(data, f"{facts}\n\n{tail(record.log_path, SHOWN_BYTES)}".rstrip())


async def stop_background(workspace: Workspace, id: str, jobs: "Mapping[str, Job]") -> Report:
    """`jobs` are those of this fx."""
    record = _find(workspace, id)
    if job := jobs.get(record.id):
        await job.stop()
    elif record.state == "running":
        raise libfx.FxError(f"Another fx runs {record.id}. Stop it there.", code="BackgroundNotOwned")
    return show_background(workspace, record.id)


def open_background(workspace: Workspace, id: str) -> Report:
    record = _find(workspace, id)
    if record.state != "running" or not record.server_url:
        raise libfx.FxError(f"{record.id} is not a running server.", code="BackgroundNotServing")
    open_browser(record.server_url)
    return Report({"kind": "background_detail", **_fields(record)}, record.server_url)


def _find(workspace: Workspace, id: str) -> Record:
    for record in reversed(read_records(workspace.root)):
        if id in ("last", record.id, record.id.removeprefix("shell-")):
            return record
    which = "" if id == "last" else f" {one_line(id, 60)}"
    raise libfx.FxError(f"There is no background command{which} here. `fx background` lists them.", code="NotFound")


def _fields(record: Record) -> dict[str, object]:
    return {name: value for name, value in msgspec.structs.asdict(record).items() if name != "version"}
