"""Print what building the package needs, and using it with some extras: requirements.py a,b"""

import sys
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def main(extras: list[str]) -> None:
    config = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    # Without build isolation, nothing else asks for meson-python's own tools. An older pip cannot
    # pass it several settings.
    requirements = ["pip>=23.1", "ninja", "patchelf", *config["build-system"]["requires"]]
    requirements += config["project"]["dependencies"]
    for extra in extras:
        requirements += config["project"]["optional-dependencies"][extra]
    print(*requirements, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1].split(","))
