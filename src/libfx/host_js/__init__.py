"""The Python half of the JavaScript package. It is the same in a child process and on Pyodide.

It is outside the compatibility promise: `peer.PROTOCOL` tells the two halves whether they match.
"""
