"""The jobs of bench/scale."""
