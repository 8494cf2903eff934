"""Picks one of a provider's models."""

import libfx
from fx.commands.dialog import Dialog
from fx.commands.models import catalog_of, facts, summary
from fx.config.routes import Route
from fx.terminal.slash.picker import Picker, Row

CURRENT = "current"


class ModelPicker(Picker):
    """Opens with the list that was last fetched. A list may lack a model, so what was typed can be chosen too."""

    def __init__(self, route: Route, current: str, query: str) -> None:
        super().__init__(f"Models of {route.provider.name}", query=query)
        self.is_loading = True
        self._route = route
        self._current = current
        self._fill()

    async def load(self, dialog: Dialog) -> None:
        route = self._route
        try:
            route.provider.models = route.connection.describe(await catalog_of(route, dialog.notify))
        except libfx.FxError as error:
            self.warning = f"The models could not be listed. {error}"
        self.is_loading = False
        self._fill()

    def matches(self) -> list[Row]:
        may_be_id = len(self.query.split()) == 1 and not self.is_loading
        found = list(super().matches())
        if may_be_id and not found:
            return [Row(self.query, self.query, "Not in the list: use it anyway")]
        return found

    def _fill(self) -> None:
        provider = self._route.provider
        at = self.selected.key if self.selected else None
        infos = {id: provider.info(id) for id in sorted({*provider.models, self._current} - {""})}
        self.rows = [
            Row(id, id, summary(info), CURRENT if id == self._current else "", facts(info)[2])
            for id, info in infos.items()
        ]
        self.update(at or (None if self.query else self._current))
