"""The command that the suite runs. It hands its scenario to `driver.py`, which has the client imported already."""

import json
import os
import socket
import sys

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as driver:
    given = {name.removeprefix("MCP_CONFORMANCE_"): value for name, value in os.environ.items()}
    driver.sendall(json.dumps(given | {"URL": sys.argv[2]}).encode() + b"\n")
    sys.exit(driver.makefile().read() or 0)
