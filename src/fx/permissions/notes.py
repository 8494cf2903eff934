"""The note that a user adds to an approval. It reaches the model at the end of the call's result."""

import libfx

NOTE_OPENING = "[The user approved this call, and added: "


def without_note(end: libfx.ToolEnd) -> tuple[str, str]:
    """The tool's own result, and the note. Only the gate sets `noted`, so no output can pass for one."""
    result, found, note = end.content.rpartition(f"\n\n{NOTE_OPENING}")
    return (result, note.removesuffix("]")) if found and (end.detail or {}).get("noted") else (end.content, "")
