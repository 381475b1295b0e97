"""Makes up the valid calls of one writer, and tells the model of each."""

from __future__ import annotations

from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import numpy as np
from contents import REMOVED, Attributes, Block, Form
from values import TEXTS, TYPES, exact, random_array, random_attribute
from writer_model import Definition, WriterModel

KEYS = ("units", "scale", "a/b", "単位", "k4", "k5", "k6")


class Call(NamedTuple):
    """`verb` is a method of `player.Player`."""

    rank: int | None  # None is every rank.
    verb: str
    arguments: tuple[Any, ...] = ()


class Author:
    def __init__(self, random: Random, model: WriterModel, names: list[str]) -> None:
        self.random, self.model, self.names = random, model, names
        self.ranks = range(len(model.views))
        self.calls: list[Call] = []
        self.forms: dict[str, Form] = {}
        self.wholes: dict[str, np.ndarray] = {}  # Ranks that put a whole array must agree on it.
        # Nor may they differ on an attribute. So until the next commit, either one definition may
        # change it, or all may but only to one value.
        self.claims: dict[tuple[str | None, str], Any] = {}

    def add(self, rank: int | None, verb: str, *arguments: Any) -> None:
        self.calls.append(Call(rank, verb, arguments))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def some_ranks(self) -> list[int]:
        count = self.random.choice([1, len(self.ranks), self.random.randint(1, len(self.ranks))])
        return self.random.sample(self.ranks, count)

    # ---- Attributes ------------------------------------------------------------------------------

    def may_change(self, definition: Definition, key: str, value: Any) -> bool:
        """The blocks that a rank puts in a step share their attributes."""
        return all(
            key not in other.attrs | other.changes or exact(other.attrs.get(key)) == exact(value)
            for other in self.model.of(definition.name)
            if other.rank == definition.rank and other.put_in_step and other is not definition
        )

    def given_attributes(self, definition: Definition) -> Attributes:
        """For a define or a write."""
        attrs = {}
        for key in self.random.sample(KEYS[:4], self.random.choice([0, 0, 1, 2])):
            value = self.claims.setdefault((definition.name, key), random_attribute(self.random))
            is_value = value is not REMOVED and not isinstance(value, Definition)
            if is_value and self.may_change(definition, key, value):
                attrs[key] = value
        self.model.change(definition, attrs)
        return attrs

    def change_attribute(self, definitions: list[Definition]) -> None:
        name = definitions[0].name
        key = self.random.choice(KEYS[:4] if name else KEYS)
        value = random_attribute(self.random)
        if definitions[0].attrs and self.chance(0.3):
            key, value = self.random.choice(sorted(definitions[0].attrs)), REMOVED
        claim = self.claims.setdefault((name, key), definitions[0] if self.chance(0.3) else value)
        if isinstance(claim, Definition):
            definitions = [claim] if claim.is_live else []
        else:
            value = claim
        for definition in definitions:
            is_there = value is not REMOVED or key in definition.attrs
            if is_there and self.may_change(definition, key, value):
                self.model.change(definition, {key: value})
                self.add(definition.rank, "change", name, key, value)

    # ---- Variables -------------------------------------------------------------------------------

    def random_shape(self, type: str, ndim: int) -> tuple[int, ...]:
        if ndim and type not in TEXTS and self.chance(0.04):  # many chunks, and past the buffer
            return [(40_000,), (150, 170), (20, 30, 40)][ndim - 1]
        return tuple(self.random.choice([0, *range(1, 9), *range(2, 13)]) for _ in range(ndim))

    def form_of(self, name: str) -> Form:
        if name not in self.forms:
            type = self.random.choice([*TYPES, "float64", "int32", "string"])
            layout = self.random.choice(["global"] * 3 + ["local", "joined"])
            if name == "rows":
                layout = "joined"
            ndim = self.random.choice([0, 1, 1, 2, 2, 3]) or int(layout == "joined")
            has_fill = layout == "global" and self.chance(0.4)
            fill = random_array(self.random, type, ())[()] if has_fill else None
            self.forms[name] = Form(type, layout, self.random_shape(type, ndim), fill)
        return self.forms[name]

    def define(self, rank: int, name: str) -> Definition:
        definition = self.model.define(rank, name, self.form_of(name))
        self.add(rank, "define", name, definition.form, self.given_attributes(definition))
        return definition

    def undefine(self, definition: Definition) -> None:
        self.model.undefine(definition)
        self.add(definition.rank, "undefine", definition.name)

    def random_block(self, rank: int, name: str, form: Form) -> Block:
        start, shape = None, form.shape
        if form.layout == "local":
            shape = self.random_shape(form.type, len(shape))
        elif form.layout == "joined":
            shape = (self.random.randrange(5), *shape[1:])
        elif self.chance(0.1):
            start = (0,) * len(shape)
        else:
            start = tuple(self.random.randrange(max(n, 1)) * self.chance(0.6) for n in shape)
            rooms = [n - at for n, at in zip(shape, start, strict=True)]
            shape = tuple(self.random.choice([n, self.random.randint(0, n)]) for n in rooms)
        return self.block_of(rank, name, form, start, shape)

    def block_of(self, rank: int, name: str, form: Form, start: Any, shape: Any) -> Block:
        values = random_array(self.random, form.type, shape)
        if form.layout == "global" and shape == form.shape and len(self.ranks) > 1:
            values = self.wholes.setdefault(name, values)
        return Block(rank, start, values)

    def random_blocks(self, name: str, form: Form) -> list[Block]:
        if form.layout == "global" and form.shape and self.chance(0.25):  # slabs, with no overlap
            length, *rest = form.shape
            cuts = sorted([0, length, *(self.random.randint(0, length) for _ in self.ranks)])
            places = [((a, *[0] * len(rest)), (b - a, *rest)) for a, b in pairwise(cuts)]
            self.random.shuffle(places)
            return [self.block_of(self.random.choice(self.ranks), name, form, *p) for p in places]
        ranks = self.some_ranks()
        is_many = np.prod(form.shape) < 1000 and self.chance(0.02)
        ranks += self.random.choices(ranks, k=80 if is_many else self.random.randrange(3))
        return [self.random_block(rank, name, form) for rank in ranks]

    def put(self, name: str, form: Form, block: Block) -> None:
        def essence(form: Form) -> tuple[Any, ...]:
            return form.type, form.layout, exact(form.fill), form.layout == "global" or form.shape

        definition = self.model.find(block.rank, name)
        if definition and essence(definition.form) != essence(form):
            self.undefine(definition)
            definition = None
        if not definition and self.chance(0.5):
            definition = self.define(block.rank, name)
        if definition and self.chance(0.8):
            reshaped = form.shape if definition.form.shape != form.shape else None
            self.add(block.rank, "put", name, block, reshaped)
            self.model.put(definition, form, block)
            return
        written = definition or self.model.define(block.rank, name, form)
        attrs = self.given_attributes(written)
        self.add(block.rank, "write", name, form, block, attrs)
        self.model.put(written, form, block)
        if not definition:
            self.model.undefine(written)
        if attrs and self.chance(0.1):
            self.add(block.rank, "refuse_write", name, form, block, dict.fromkeys(attrs, "other"))

    def do_something_else(self) -> None:
        name, ranks = self.random.choice(self.names), self.some_ranks()
        live = [definition for rank in ranks if (definition := self.model.find(rank, name))]
        views = [self.model.views[rank] for rank in ranks]
        match self.random.choice("DDDVVVVdduuflls"):
            case "D":
                self.change_attribute(views)
            case "V" if live:
                self.change_attribute(live)
            case "d":
                for rank in ranks:
                    # Whether an idle definition describes a step that its rank put is left open.
                    if not any(
                        d.rank == rank and (d.is_live or d.put_in_step) for d in self.model.of(name)
                    ):
                        self.define(rank, name)
            case "u":
                for definition in live:
                    self.undefine(definition)
            case "f":
                self.add(ranks[0], "flush")
            case "l":
                for definition in live + views:
                    self.add(
                        definition.rank, "expect_attributes", definition.name, definition.attrs
                    )
            case "s" if self.chance(0.3):
                self.add(None, "sync")

    def do_other_things(self, most: int) -> None:
        for _ in range(self.random.randint(0, most)):
            self.do_something_else()

    # ---- Steps -----------------------------------------------------------------------------------

    def fill_step(self) -> None:
        self.add(None, "begin_step", len(self.model.contents.steps))
        self.model.begin_step()
        self.wholes, puts = {}, []
        for name in self.random.sample(self.names, self.random.randint(0, len(self.names))):
            form = self.form_of(name)
            if self.chance(0.15):
                del self.forms[name]
            elif form.layout == "global" and self.chance(0.2):
                ndim = len(form.shape) if self.chance(0.8) else self.random.randrange(3)
                self.forms[name] = form._replace(shape=self.random_shape(form.type, ndim))
            puts += [(name, block) for block in self.random_blocks(name, self.form_of(name))]
        self.random.shuffle(puts)
        self.do_other_things(2)
        for name, block in puts:
            self.put(name, self.forms[name], block)
            self.do_other_things(int(len(puts) < 30))
        self.do_other_things(2)

    def cancel_step(self) -> None:
        self.model.cancel_step()
        self.add(None, "cancel_step", self.some_ranks())

    def end_step(self) -> None:
        self.model.end_step()
        self.add(None, "end_step")
        self.claims = {}
        for name, array in self.model.contents.steps[-1].arrays.items():
            for rank in self.ranks if array.first_row is not None else ():
                before = sum(len(block.values) for block in array.blocks if block.rank < rank)
                self.add(rank, "expect_first_row", name, array.first_row + before)
