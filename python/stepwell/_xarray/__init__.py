"""The xarray backend. Only xarray imports it, through the entry point in pyproject.toml."""
