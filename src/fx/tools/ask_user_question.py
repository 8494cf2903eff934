from typing import Annotated

from msgspec import Meta

import libfx
from fx.tools.bench import Bench
from fx.tools.inquiries import Inquiry

_ASK = "Ask the user to choose, when the choice is theirs and you cannot go on without it. They may answer freely."
_NOBODY = "Nobody can answer in this run. Choose for yourself, and say what you assumed."


def make(bench: Bench) -> libfx.Tool:
    @libfx.tool(effect="read", requires_approval=False, description=_ASK if bench.inquire else _NOBODY)
    async def ask_user_question(questions: Annotated[list[Inquiry], Meta(min_length=1, max_length=4)]) -> str:
        if bench.inquire is None:
            return "unavailable: nobody is here to answer. Choose what is most reasonable, and say what you assumed."
        answers = await bench.inquire(questions)
        lines = [f"{question.question}\nAnswer: {answer}" for question, answer in zip(questions, answers, strict=False)]
        if len(answers) < len(questions):
            lines.append("The user chose not to answer. Do not ask this again.")
        return "\n\n".join(lines)

    return ask_user_question
