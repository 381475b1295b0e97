"""Prints the shape, the largest value and a checksum of each array of a series, as JSON."""

import hashlib
import json
import sys

import openpmd_api as io

series = io.Series(sys.argv[1], io.Access.read_linear)
found = {}
for index, iteration in series.snapshots().items():
    records = dict(iteration.meshes.items())
    for species, particles in iteration.particles.items():
        records |= {f"{species}/{name}": record for name, record in particles.items()}
    for name, record in records.items():
        for axis, component in record.items():
            values = component.load_chunk()
            series.flush()
            checksum = hashlib.sha256(values.tobytes()).hexdigest()
            key = f"{index}/{name}" if record.scalar else f"{index}/{name}/{axis}"
            found[key] = [values.shape, float(abs(values).max()), checksum]
    iteration.close()
series.close()
print(json.dumps(found))
