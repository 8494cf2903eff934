from fx.cli.arguments import Arguments, UsageError
from fx.cli.json_line import print_json
from fx.terminal.streams import Stream
from fx.terminal.tapes.replay import replay


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    if not arguments.words:
        raise UsageError("Name a recording: fx replay FILE.")
    each = "--frames" in arguments and "--json" not in arguments
    golden = arguments.get("--golden")
    folder = arguments.get("--frames-dir")
    report = replay(arguments.words[0], on_frame=out.line if each else None, golden=golden, folder=folder)
    if "--json" in arguments:
        print_json(out, report.data)
    elif not (each or golden or folder):
        out.line(report.text)
    return 0
