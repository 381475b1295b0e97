"""What scripts/demo adds to the image job: sample images, measurements, and a check."""
