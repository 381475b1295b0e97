"""Read what `stepwell pack` or write_images.py stored. It needs no MPI.

python read_images.py patches.sw                              # every step, in order
python read_images.py patches.sw slide.png                    # one image's patches, by name
python read_images.py patches.sw slide.png --save whole.png   # and put them together again
"""

import argparse
import signal
import sys
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

import stepwell as sw


def in_order(ds: sw.Dataset) -> Iterator[sw.Array]:
    for step in ds.steps:
        yield from step.values()


def of_image(ds: sw.Dataset, image: str) -> list[sw.Array]:
    """The name index finds them at once, however many steps there are."""
    names = (name for name in ds.names(prefix=f"{image}/") if name.rpartition("/")[0] == image)
    patches = [ds[name].at(ds[name].steps[-1]) for name in names]
    if not patches:
        raise ValueError(f"no patch of the image {image!r} is in '{ds.path}'")
    return sorted(patches, key=lambda patch: patch.attrs["box"].tolist())


def describe(patches: Iterable[sw.Array]) -> None:
    for patch in patches:
        _, _, height, width = patch.attrs["box"]
        mean = patch[:height, :width].mean(dtype="f8")
        print(f"{patch.step:6}  {patch.name!r}  {height}x{width} {patch.dtype}  mean {mean:.2f}")


def assemble(patches: list[sw.Array]) -> Image.Image:
    """Where background was left out, the image is black."""
    boxes, first = np.array([patch.attrs["box"] for patch in patches]), patches[0]
    pixels = np.zeros((*(boxes[:, :2] + boxes[:, 2:]).max(axis=0), *first.shape[2:]), first.dtype)
    for patch, (top, left, height, width) in zip(patches, boxes, strict=True):
        pixels[top : top + height, left : left + width] = patch[:height, :width]
    return Image.fromarray(first.attrs["palette"][pixels] if "palette" in first.attrs else pixels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("image", nargs="?", help="its path within the folder that was stored")
    parser.add_argument("--save", metavar="FILE", help="write the image to this file")
    args = parser.parse_args()
    if args.save and not args.image:
        parser.error("--save needs an image")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly under `| head`.
    try:
        with sw.open(args.dataset) as ds:
            if args.save:
                assemble(of_image(ds, args.image)).save(args.save)
            else:
                describe(of_image(ds, args.image) if args.image else in_order(ds))
    except (OSError, TypeError, ValueError, sw.Error) as error:
        sys.exit(f"read_images: {error}")


if __name__ == "__main__":
    main()
