"""The formats that `stepwell convert` writes for viewers and for xarray, a module for each."""
