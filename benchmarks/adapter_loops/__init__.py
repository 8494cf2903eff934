"""For each framework, the same agent run in three ways. All of them stream, and call `sdk_driver.lookup`.

A module has `adapter(url)`, and `resumed(url)` and `uninterrupted(url)`, which each give an async function that
runs one turn and returns its text. `resumed` stops before each step's tools, and goes on from what is in memory.
"""
