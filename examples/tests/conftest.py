import numpy as np
import pytest
from PIL import Image

from programs import IMAGES, SIZE, pack, run


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """A folder of every kind of image, and the pixels of each page by name."""
    folder = tmp_path_factory.mktemp("slides")
    (folder / "sub").mkdir()
    random = np.random.default_rng(7)
    pages = {}

    def noise(*shape, dtype="u1"):
        return random.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)

    def save(file, pixels, name=None):
        Image.fromarray(pixels).save(folder / file)
        pages[name or file] = pixels

    save("ragged.png", noise(2 * SIZE + 1, SIZE + 5, 3))
    save("sub/ragged.png", noise(SIZE, SIZE, 3))
    save("alpha.PNG", noise(5, SIZE + 1, 4))
    save("dot.png", noise(1, 1))
    save("grey ψ.tif", noise(SIZE + 2, 7))
    save("deep.png", noise(SIZE + 3, 9, dtype="u2"))
    save("big-endian.tiff", noise(6, 9, dtype="u2").astype(">u2"))
    save("float.tif", random.random((4, 5), "f4"))
    save("latin\udce9.png", noise(3, 3, 3), r"latin\xe9.png")

    indices, palette = noise(9, 9), noise(256, 3)
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    image.save(folder / "palette.png", transparency=bytes(range(256)))
    pages["palette.png"] = indices

    first, second = pages["stack.tif"], pages["stack.tif/page2"] = noise(4, 5, 3), noise(6, 3, 3)
    more = [Image.fromarray(second)]
    Image.fromarray(first).save(folder / "stack.tif", save_all=True, append_images=more)

    Image.fromarray(noise(20, 30, 3)).save(folder / "photo.jpg")
    with Image.open(folder / "photo.jpg") as photo:
        pages["photo.jpg"] = np.asarray(photo)

    (folder / "notes.txt").write_text("not an image")
    (folder / "._dot.png").write_text("hidden")
    return folder, pages


@pytest.fixture(scope="session")
def dataset(slides, tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "patches.sw"
    result = pack(3, slides[0], path)
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Three of the example's slides, in six patches each: of tumour, normal and tumour."""
    folder = tmp_path_factory.mktemp("labelled") / "slides"
    shape = ["--height", 2 * SIZE, "--width", 3 * SIZE, "--tile", SIZE]
    assert run(IMAGES / "make_slides.py", folder, "--slides", 3, *shape).returncode == 0
    result = pack(None, folder, folder.with_suffix(".sw"), "--labels", folder / "labels.csv")
    assert result.returncode == 0, result.stderr
    return folder.with_suffix(".sw")
