"""Any number of distinct images, cut from the photographs that come with scikit-image."""

from importlib import resources

import numpy as np
from PIL import Image

from stepwell._images.files import Decoded

# Those with detail everywhere, so that different cuts hold different pixels.
FILES = (
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "grass.png",
    "gravel.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_left.png",
)
PLAY = 317  # places for a cut along each axis
MOST = len(FILES) * PLAY**2
STRIDE = 38_393  # has no factor in common with PLAY, so it reaches every place once


class Samples:
    def __init__(self, size: int) -> None:
        self.size = size
        self.photos = []
        # Straight from the package: skimage.data's functions may go to the network.
        for file in FILES:
            with (resources.files("skimage") / "data" / file).open("rb") as stream:
                self.photos.append(Image.open(stream).convert("RGB").resize((size + PLAY,) * 2))
        self.arrays = [np.asarray(photo) for photo in self.photos]

    def locate(self, index: int) -> tuple[str, int, int, int]:
        """Return an image's name, its photograph, and its top and left there."""
        turn, photo = divmod(index, len(FILES))
        top, left = divmod(turn * STRIDE % PLAY**2, PLAY)
        return f"{index}_{FILES[photo]}", photo, top, left

    def load(self, index: int) -> Decoded:
        name, photo, top, left = self.locate(index)
        return Decoded({name: self.arrays[photo][top : top + self.size, left : left + self.size]})
