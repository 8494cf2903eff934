import json

from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.config import get_setting, list_settings, set_setting, unset_setting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.config.reference import json_schema


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    launch = launch_from(arguments)
    here = "--workspace" in arguments
    match arguments.words:
        case ["set", key, value]:
            return set_setting(launch, key, value, here=here)
        case ["set", both] if "=" in both:
            key, _, value = both.partition("=")
            return set_setting(launch, key, value, here=here)
        case ["unset", key]:
            return unset_setting(launch, key, here=here)
        case [] | ["list"]:
            return list_settings(launch)
        case ["get", key]:
            return get_setting(launch, key)
        case ["schema"]:
            schema = json_schema()
            return Report(schema, json.dumps(schema, indent=2))
    raise UsageError("Give list, get KEY, set KEY VALUE, unset KEY or schema.")
