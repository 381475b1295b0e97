"""Behind `stepwell plot`: `sampling` reads a bounded picture's worth, and `drawing` makes a PNG."""
