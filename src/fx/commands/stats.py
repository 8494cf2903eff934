"""`/stats`: counts what one session has done."""

from collections import Counter

import libfx
from fx.commands.report import Report, table
from fx.commands.transcript import turn_logs
from fx.commands.usage import cost_text, tally_of


def session_stats(events: list[libfx.Event]) -> Report:
    turns, tally = turn_logs(events), tally_of(events)
    calls = [call for turn in turns for call in turn.calls.values()]
    changes = [change for call in calls for change in call.changes]
    counts = {
        "turns": len(turns),
        "requests": tally.requests,
        "retries": sum(isinstance(event, libfx.ModelRetry) for event in events),
        "tool_calls": len(calls),
        "failed_calls": sum(call.status == "error" for call in calls),
        "files_changed": len({change["path"] for change in changes}),
        "lines_added": sum(change["added"] for change in changes),
        "lines_removed": sum(change["removed"] for change in changes),
    }
    tools = ", ".join(f"{count} {name}" for name, count in Counter(call.name for call in calls).most_common())
    rows = {
        "turns": f"{len(turns):,}",
        "requests": f"{tally.requests:,}" + (f", and {counts['retries']:,} retried" if counts["retries"] else ""),
        "tool calls": f"{len(calls):,}" + (f" ({tools})" if tools else ""),
        "failed calls": f"{counts['failed_calls']:,}",
        "files changed": "{files_changed:,} (+{lines_added:,} -{lines_removed:,})".format(**counts),
        "tokens in": f"{tally.input_tokens:,}, of which {tally.cache_read_tokens:,} cached",
        "tokens out": f"{tally.output_tokens:,}",
        "cost": cost_text(tally),
    }
    return Report({"kind": "stats", **counts}, table(rows))
