"""What scripts/demo adds to `stepwell pack`: sample images, measurements, and a check."""
