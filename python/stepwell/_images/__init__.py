"""The image job behind `stepwell pack`: a folder of images, stored as one patch in each step."""
