"""What scripts/demo adds to `stepwell pack`: measurements, a check, and the steps after it."""
