"""What `import adios2` finds under `stepwell exec`, which puts this folder on PYTHONPATH."""

import sys

try:
    import stepwell.adios2
except ImportError as error:
    raise ImportError(
        "under stepwell exec, adios2 is stepwell.adios2, which "
        f"{sys.executable} cannot import ({error}). "
        f'Run "{sys.executable} -m pip install ." in the Stepwell sources.',
        name=__name__,
    ) from error

sys.modules[__name__] = stepwell.adios2
