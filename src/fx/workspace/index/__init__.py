"""The file index. `fx.workspace.listing` is its door."""
