"""Arrays to compress, which a first program gathers in an .npz file for all contenders."""

from importlib.resources import files

import numpy as np

from contenders import Array
from workloads import Measures, Store


def images(store: Store, samples: str, count: int) -> Measures:
    """The PNG and JPEG files that come with scikit-image."""
    from PIL import Image

    paths = sorted(map(str, (files("skimage") / "data").iterdir()))
    paths = [path for path in paths if path.endswith((".png", ".jpg"))]
    np.savez(samples, *(np.asarray(Image.open(path)) for path in paths[:count]))
    return {}


def tissue(store: Store, samples: str, side: int) -> Measures:
    from PIL import Image

    image = np.asarray(Image.open(str(files("skimage") / "data" / "ihc.png")))
    starts = range(0, len(image), side)
    np.savez(samples, *(image[y : y + side, x : x + side] for y in starts for x in starts))
    return {}


def heat(store: Store, samples: str, every: int) -> Measures:
    """Take fields from the store, which the heat example wrote."""
    import stepwell as sw

    with sw.open(store.path) as dataset:
        np.savez(samples, *dataset["T"][every - 1 :: every])
    return {}


def turbulent_field(side: int) -> Array:
    """Gaussian noise with Fourier amplitudes k^(-11/6) exp(-(k/20)^2), from 0 to 1."""
    along = np.fft.fftfreq(side, 1 / side)
    k = np.sqrt(along[:, None, None] ** 2 + along[:, None] ** 2 + along[: side // 2 + 1] ** 2)
    k[0, 0, 0] = np.inf
    noise = np.fft.rfftn(np.random.default_rng(0).standard_normal((side,) * 3))
    field = np.fft.irfftn(noise * k ** (-11 / 6) * np.exp(-((k / 20) ** 2)))
    scaled: Array = ((field - field.min()) / np.ptp(field)).astype("f4")
    return scaled


def turbulence(store: Store, samples: str, side: int) -> Measures:
    np.savez(samples, turbulent_field(side))
    return {}


def gray_scott(store: Store, samples: str, side: int, steps: int) -> Measures:
    """Both species at every tenth of the run, which grows from a cube in the middle."""

    def laplacian(field: Array) -> Array:
        around = np.sum([np.roll(field, by, axis) for axis in range(3) for by in (1, -1)], 0)
        mean: Array = around / 6 - field
        return mean

    random = np.random.default_rng(0)
    u, v = np.ones((side,) * 3), np.zeros((side,) * 3)
    middle = (slice(side // 2 - 6, side // 2 + 6),) * 3
    u[middle], v[middle] = 0.25, 0.33
    kept = []
    for step in range(1, steps + 1):
        reaction = u * v * v
        noise = random.uniform(-1e-7, 1e-7, u.shape)
        u = u + 2 * (0.2 * laplacian(u) - reaction + 0.01 * (1 - u) + noise)
        v = v + 2 * (0.1 * laplacian(v) + reaction - 0.06 * v)
        kept += [u, v] * (step % (steps // 10) == 0)
    np.savez(samples, *kept)
    return {}
