"""Relabel or withdraw all patches of one image, in a single step that rewrites no pixels.

    python correct_images.py patches.sw case2.tif --label tumour
    python correct_images.py patches.sw case3.tif --remove

Earlier steps still hold what was removed. `stepwell convert --newest` makes a copy without it.
"""

import argparse
import sys

import stepwell as sw


def correct(path: str, image: str, label: str | None) -> int:
    """No label removes the patches. Return their number."""
    with sw.open(path) as ds:
        names = list(ds.names(prefix=f"{image}/"))
    if not names:
        raise ValueError(f"no patch of the image {image!r} is in '{path}'")
    with sw.open(path, "a") as out, out.step():
        for name in names:
            if label is None:
                out.remove(name)
            else:
                out.set_attrs(name, {"label": label})
    return len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("image", help="its path within the folder that was stored")
    change = parser.add_mutually_exclusive_group(required=True)
    change.add_argument("--label", help="the new label, as text")
    change.add_argument("--remove", action="store_true")
    args = parser.parse_args()
    try:
        count = correct(args.dataset, args.image, args.label)
    except (ValueError, sw.Error) as error:
        sys.exit(f"correct_images: {error}")
    print(f"{'Removed' if args.remove else 'Relabelled'} {count:,} patches of {args.image}")


if __name__ == "__main__":
    main()
