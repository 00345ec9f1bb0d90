"""A step as a list of calls to compiled routines, and the loop that plays it on tiles of pairs."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import call
from kinverify.numeric.simulation.engine.layout import (
    ALWAYS,
    ANY_APART,
    ANY_STRETCHED,
    LANES,
    MET_AT,
    SHRINK,
    Integers,
    Words,
)
from kinverify.numeric.simulation.engine.routines import Argument, CallingRoutine, word

# A routine takes the number of pairs, and up to this many more arguments.
_ARGUMENTS = 6
_CALL_WORDS = 2 * _ARGUMENTS + 2
_COPY = ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0


class Addressable(Protocol):
    @property
    def address(self) -> int: ...


class Moving(NamedTuple):
    """An argument that advances with the coordinate and, if it comes first, with the step."""

    start: Argument
    by_row: int = 0
    by_step: int = 0


def by_row(array: Floats | Integers) -> Moving:
    """Each coordinate gets its own entry of the first axis, unless there is only one."""
    return Moving(array, array.strides[0] if len(array) > 1 else 0)


class Instruction:
    def __init__(self, routine: Addressable, *arguments: Argument | Moving) -> None:
        moving = [each if isinstance(each, Moving) else Moving(each) for each in arguments]
        moving += [Moving(0)] * (_ARGUMENTS - len(moving))
        # The words point into these.
        self._owners = routine, arguments
        self.words = [routine.address, moving[0].by_step]
        self.words += [number for each in moving for number in (word(each.start), each.by_row)]


@dataclass(frozen=True)
class Pass:
    """Each of `rows` coordinates takes all these instructions while it is in the cache."""

    instructions: Sequence[Instruction]
    rows: int = 1
    # The pass is skipped while this flag of the ledger is 0.
    only_if: int = ALWAYS


class StepTape:
    """What a tile does first; its step while any pair is apart; and its step once all have met."""

    def __init__(self, ledger: Floats, stream: Words, *sections: Sequence[Pass]) -> None:
        self._ledger, self._stream, self._owners = ledger, stream, sections
        passes = [each for section in sections for each in section]
        ends = np.cumsum([0, *(len(each.instructions) * _CALL_WORDS for each in passes)])
        self._sections = 4 * np.cumsum([0, *map(len, sections)])
        self._passes = np.array(
            [(*ends[k : k + 2], each.rows, each.only_if) for k, each in enumerate(passes)]
        )
        self._calls = np.array([one.words for each in passes for one in each.instructions])

    def play(
        self, fields: Sequence[tuple[Floats, Floats]], streams: Words, begin: int, end: int
    ) -> None:
        """Take steps `begin` to `end - 1`, on arrays (row, pair) with their places in the tile.

        Each tile has a stream of its own, so that cutting a run into several calls changes nothing.
        """
        copies = [
            (word(place), place.strides[0], word(array), array.strides[0], len(array))
            for array, place in fields
        ]
        sizes = fields[0][0].shape[1], begin, end, len(copies), _COPY, word(self._stream)
        tables = self._sections, self._passes, self._calls, np.array(copies)
        _play(*sizes, word(streams), *tables, self._ledger)


@CallingRoutine
def _play(
    pairs: int,
    begin: int,
    end: int,
    fields: int,
    copy: int,
    stream: int,
    streams: int,
    sections: Integers,
    passes: Integers,
    calls: Integers,
    copies: Integers,
    ledger: Floats,
) -> None:
    for first in range(0, pairs, LANES):
        count = LANES if first + LANES < pairs else pairs - first
        # The tile is filled in the first of these rounds, and emptied in the last.
        for step in range(begin - 1, end + 1):
            section = 1 if ledger[ANY_APART] else 2
            if step < begin or step == end:
                for at in range(0, 5 * fields, 5):
                    for row in range(copies[at + 4]):
                        here = copies[at] + row * copies[at + 1]
                        there = copies[at + 2] + row * copies[at + 3] + 8 * first
                        call(
                            copy,
                            (here, there, 8 * count) if step < begin else (there, here, 8 * count),
                        )
                there = streams + first // LANES * 32
                call(copy, (stream, there, 32) if step < begin else (there, stream, 32))
                if step == end:
                    break
                # As after a stretch, the first probes are placed with nothing taken as known.
                section, ledger[ANY_APART], ledger[ANY_STRETCHED] = 0, 0.0, 1.0
                for i in range(count):
                    ledger[ANY_APART] += ledger[MET_AT + i] == np.inf
                    ledger[SHRINK + i] = 0.0
            for each in range(sections[section], sections[section + 1], 4):
                for row in range(passes[each + 2] if ledger[passes[each + 3]] else 0):
                    at = passes[each]
                    while at < passes[each + 1]:
                        arguments = (
                            count,
                            calls[at + 2] + row * calls[at + 3] + step * calls[at + 1],
                            calls[at + 4] + row * calls[at + 5],
                            calls[at + 6] + row * calls[at + 7],
                            calls[at + 8] + row * calls[at + 9],
                            calls[at + 10] + row * calls[at + 11],
                            calls[at + 12] + row * calls[at + 13],
                        )
                        call(calls[at], arguments)
                        at += _CALL_WORDS
