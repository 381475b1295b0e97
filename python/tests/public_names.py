"""Prints the package's public names and their arguments, as kept in public_names.txt."""

import inspect

import stepwell as sw

PROTOCOLS = """array bool complex contains delitem enter exit float getitem index int iter len
    setitem"""


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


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
            for member in public(vars(item)):
                yield describe(f"{name}.{member}", getattr(item, member))
            yield from (f"{name}.__{p}__" for p in PROTOCOLS.split() if f"__{p}__" in vars(item))


if __name__ == "__main__":
    print(*public_names(), sep="\n")
