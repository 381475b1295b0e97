"""The shell lines of the manual that are not run, and why. Any other line is."""

import re
import shlex

from pages import ROOT

EXCUSES = {
    r"scripts/(setup|test|lint|demo|torture|check_install)\b|\.ci/run|\bpytest |\bmeson test ": (
        "it runs tests, or the tests run it"
    ),
    r"make_golden\.py| > \S*tests/": "it changes the checkout",
    r"^(sudo )?apt-get |\bpip install |^meson (setup|install) |^git |^python -m (build|venv)\b": (
        "it installs or publishes; tests/install and scripts/check_install do the installing"
    ),
    r"\b(serial\.c|parallel\.cpp) ": "scripts/check_install builds these against an installed tree",
    r"\bbench/": "it measures for minutes; bench/tests runs small cases",
    r"^scripts/mpirun_hosts ": "it needs namespaces; tests/hosts runs it where there are any",
    r"/endless\.py \S+$": "it never ends; examples/tests runs it for some steps",
}


def is_excused(line: str) -> bool:
    """Also checks that an excused line names only files that the checkout has."""
    words = shlex.split(line, comments=True)
    if not any(re.search(rule, " ".join(words)) for rule in EXCUSES):
        return False
    for word in words:
        folder, slash, _ = word.partition("/")
        if folder and slash and (ROOT / folder).is_dir():
            assert (ROOT / word).exists(), f"there is no {word}"
    return True
