"""python -m workloads MODULE.FUNCTION LIBRARY PATH SETTINGS_JSON RANKS ARGUMENTS_JSON"""

import importlib
import json
import sys

from workloads import Store

workload, library, path, settings, ranks, arguments = sys.argv[1:]
module, function = workload.split(".")
run = getattr(importlib.import_module(f"workloads.{module}"), function)
store = Store(library, path, json.loads(settings), int(ranks))
measures = run(store, **json.loads(arguments))
if store.rank == 0:
    print(json.dumps(measures))
