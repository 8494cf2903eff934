"""The skills that the turns of one workspace can use."""

import re
from collections.abc import Callable

import libfx
from fx.config.settings import Settings
from fx.skills.discovery import discover
from libfx.host import SkillLimits, find_skill, skill_catalog, skill_path, skill_problem, skill_text


class Library:
    """The disk is read on first use, and again after `forget`. `offers` says which skills the model is shown."""

    def __init__(
        self, root: str, settings: Settings, warn: Callable[[str], None], offers: Callable[[libfx.Skill], bool]
    ) -> None:
        given = settings.context_limits
        self.limits = SkillLimits(
            given.skill_description_bytes, given.skill_catalog_bytes, given.skill_chunk_bytes, given.skill_file_bytes
        )
        self._root = root
        self._settings = settings
        self._warn = warn
        self._offers = offers
        self._skills: list[libfx.Skill] | None = None

    @property
    def skills(self) -> list[libfx.Skill]:
        if (skills := self._skills) is None:
            found = discover(self._root, self._settings)
            for path, why in found.skipped.items():
                self._warn(f"{path} was skipped: {why}.")
            skills = self._skills = list(filter(self._offers, found.skills))
        return skills

    def forget(self) -> None:
        self._skills = None

    def catalog(self) -> str:
        return skill_catalog(self.skills, self.limits, self._warn, "capability_search")

    def find(self, wanted: str) -> libfx.Skill:
        """Raises FxError."""
        try:
            return find_skill(self.skills, wanted)
        except libfx.FxError:
            self.forget()  # The model may have just written it.
            return find_skill(self.skills, wanted)

    def named_in(self, prompt: str) -> list[str]:
        """The skills that it names as `$name`, loaded, to be sent with it. Raises FxError."""
        if "$" not in prompt:
            return []
        self.forget()
        return [self._block(skill) for skill in dict.fromkeys(map(self.find, mentions(prompt, self.skills)))]

    def _block(self, skill: libfx.Skill) -> str:
        try:
            # It must not be able to close the block, and go on as if the user were speaking.
            text = skill_text(skill, self.limits, self._warn).replace("</loaded_skill", "<\\/loaded_skill")
        except (OSError, ValueError) as error:
            raise libfx.FxError(
                f"Cannot load {skill_path(skill)}: {skill_problem(error)}.", code="InvalidSkill"
            ) from None
        return f"<loaded_skill>\n{text}\n</loaded_skill>"


def mentions(prompt: str, skills: list[libfx.Skill]) -> list[str]:
    """The names and locations that follow a `$`. In code, that is a variable."""
    known = [word for skill in skills for word in (skill.name, skill.location) if f"${word}" in prompt]
    choices = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    pattern = rf"```.*?```|`[^`\n]*`|(?<![\w$\\])\$({choices})(?![\w/-])"
    return list(filter(None, re.findall(pattern, prompt, re.DOTALL))) if known else []
