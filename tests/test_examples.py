"""The examples and the tutorial, run as a reader would."""

import ast
import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.waiting import PATIENCE

ROOT = Path(__file__).parent.parent


def run(folder, example, *arguments):
    command = [sys.executable, ROOT / "examples" / example, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout


def test_a_refund_waits_for_approval_across_processes(tmp_path):
    for order in ("17", "17", "18"):
        assert run(tmp_path, "refund.py", "request", order) == f"Requested: refund {{'order_id': '{order}'}}\n"
    assert run(tmp_path, "refund.py", "list") == "order-18: Refund order 18\norder-17: Refund order 17\n"
    assert run(tmp_path, "refund.py", "deny", "18") == "The refund was not made.\n"
    assert run(tmp_path, "refund.py", "approve", "17") == "Order 17 is refunded.\n"
    assert run(tmp_path, "refund.py", "approve", "17") == "Nothing is waiting.\n"
    assert (tmp_path / "refunds/ledger.txt").read_text() == "refunded 17\n"


def test_a_worker_delivers_a_reminder_that_another_process_set(tmp_path):
    assert run(tmp_path, "reminder.py", "2", "Stretch").startswith("Set")
    shutil.copy(ROOT / "examples/reminder.py", tmp_path)
    command = [sys.executable, "-m", "libfx", "worker", "reminder:agent"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert worker.stdout.readline() == "Reminder: Stretch\n"
        finally:
            worker.terminate()
        assert worker.wait(PATIENCE) == 0


def test_the_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    program = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    code = compile(program, "tutorial.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    asyncio.run(asyncio.wait_for(eval(code, {"__name__": __name__}), PATIENCE))
    assert capsys.readouterr().out == "calling refund {'order_id': '17'}\nOrder 17 is refunded."


def test_a_connectors_lost_answer_is_unknown_and_is_not_sent_again(tmp_path):
    assert run(tmp_path, "connector.py").splitlines()[-3:] == [
        "shop_refund_order: outcome_unknown",
        "shop_get_order: succeeded",
        "The service made these refunds: 17, 18",
    ]
