"""Prints the package's public names and their arguments, as kept in public_names.txt."""

import dataclasses
import enum
import inspect

import stepwell as sw
import stepwell.adios2

PROTOCOLS = """array bool complex contains delitem enter exit float getitem index int iter len
    setitem"""


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def members(kind):
    """Its own public members and fields. An error's or a container's inherited ones are known."""
    if issubclass(kind, enum.Enum):
        return public(kind.__members__)
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return public({*vars(kind), *(field.name for field in fields)})


def describe(name, item):
    if isinstance(item, type) or not callable(item):
        return name
    arguments = inspect.signature(item).parameters.values()
    bare = [argument.replace(annotation=argument.empty) for argument in arguments]
    return f"{name}{inspect.Signature(bare)}"


def public_names():
    for name in sw.__all__:
        item = getattr(sw, name)
        yield describe(name, item)
        if isinstance(item, type):
            for member in members(item):
                yield describe(f"{name}.{member}", getattr(item, member, None))
            yield from (f"{name}.__{p}__" for p in PROTOCOLS.split() if f"__{p}__" in vars(item))
    # Their members are ADIOS2's, as test_adios2_differential.py checks.
    yield from (f"adios2.{name}" for name in sorted(stepwell.adios2.__all__))


if __name__ == "__main__":
    print(*public_names(), sep="\n")
