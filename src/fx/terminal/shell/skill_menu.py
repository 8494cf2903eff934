"""The `$` picker."""

import asyncio
import re
from collections import Counter

from fx.agent.chat import Chat
from fx.skills.discovery import discover
from fx.terminal.shell.completion import Source
from fx.terminal.shell.menu import Item


def skill_menu(chat: Chat) -> Source:
    async def find(word: str) -> list[Item]:
        skills = (await asyncio.to_thread(discover, chat.workspace.root, chat.settings)).skills
        counts = Counter(skill.name for skill in skills)
        wanted = word[1:]
        items = []
        # Case counts, so that Enter after $PATH sends the prompt.
        for skill in sorted(skills, key=lambda skill: (skill.name != wanted, not skill.name.startswith(wanted))):
            if wanted in skill.name or wanted in skill.name.lower():
                if counts[skill.name] > 1:  # Only its location tells it from its namesakes.
                    items.append(Item(f"${skill.location} ", f"${skill.name}", skill.location))
                else:
                    items.append(Item(f"${skill.name} ", f"${skill.name}", skill.description))
        return items

    return Source(re.compile(r"\A(?!!)(?:.*[\s(])?(\$(?!\d)[\w.:-]*)\Z", re.DOTALL), find)
