"""The steps from bytes to grids. Other packages come in through `data.prices` and `data.tables`."""
