"""The LLVM instructions of one function, collected while it is traced."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

ENTRY = "kernel"
"""The compiled function's name. It takes three pointers, %argument0 to %argument2, and returns nothing."""
WORKSPACE = 1
"""Which of them points to its working memory, if it needs any."""
ALIGNMENT = 64
"""The bytes in a cache line. A row of lanes that straddles two takes twice as long to load."""


def aligned(size: int) -> int:
    """Rounded up to whole cache lines."""
    return -(-size // ALIGNMENT) * ALIGNMENT


class Instruction:
    __slots__ = ("name", "needed", "operands", "text")

    def __init__(self, name: str, text: str, operands: Sequence["Instruction"], needed: bool) -> None:
        self.name, self.text, self.operands = name, text, operands
        self.needed = needed
        """Whether it has an effect, or a needed instruction uses its result. The others are dropped."""


@dataclass
class Reservation:
    """A part of the workspace. It may grow until the tracing ends."""

    pointer: Instruction
    size: int


class Program:
    def __init__(self, width: int | None) -> None:
        self.width = width or 1
        self.one_lane = width is None
        """Whether the code now being traced has no lanes, or is inside `each_lane`."""
        self._numbers = itertools.count()
        self._globals: dict[str, None] = {}
        self._prologue: list[str] = []
        self._body: list[Instruction] = []
        self._known: list[dict[str, Instruction]] = [{}]
        self._reservations: list[Reservation] = []

    def new_name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def compute(self, text: str, operands: Sequence[Instruction]) -> Instruction:
        """An instruction whose result depends on its operands alone, so that it is never repeated."""
        known = self._known[-1]
        if text not in known:
            known[text] = self.read(text, operands)
        return known[text]

    def read(self, text: str, operands: Sequence[Instruction]) -> Instruction:
        """An instruction that has a result and no effect."""
        name = self.new_name()
        self._body.append(Instruction(name, f"{name} = {text}", operands, needed=False))
        return self._body[-1]

    def act(self, text: str, operands: Sequence[Instruction] = ()) -> None:
        """An instruction that has an effect, or a label."""
        self._body.append(Instruction("", text, operands, needed=True))

    def declare(self, line: str) -> None:
        self._globals[line] = None

    def local(self, type_name: str) -> str:
        """A pointer to a local variable, which LLVM keeps in a register if it can."""
        name = self.new_name()
        self._prologue.append(f"{name} = alloca {type_name}")
        return name

    def constant(self, data: bytes) -> Instruction:
        """A pointer to data that is part of the compiled code."""
        name, escaped = self.new_name("@data"), "\\" + data.hex("\\") if data else ""
        self.declare(f'{name} = private constant [{len(data)} x i8] c"{escaped}", align {ALIGNMENT}')
        return Instruction(name, "", (), needed=True)

    def reserve(self, size: int) -> Reservation:
        self._reservations.append(Reservation(Instruction(self.new_name(), "", (), needed=True), size))
        return self._reservations[-1]

    @contextmanager
    def block(self) -> Iterator[None]:
        """For the inside of a branch or a loop, whose results do not exist outside it."""
        self._known.append(dict(self._known[-1]))
        yield
        self._known.pop()

    def finished(self) -> tuple[str, int]:
        """The module as text, and the bytes of workspace that it needs."""
        for instruction in reversed(self._body):
            if instruction.needed:
                for operand in instruction.operands:
                    operand.needed = True
        pointers, used = [], 0
        for reservation in self._reservations:
            pointers.append(f"{reservation.pointer.name} = getelementptr i8, ptr %argument{WORKSPACE}, i64 {used}")
            used += aligned(reservation.size)
        bits = 32 * self.width
        lines = [
            *self._globals,
            f"define void @{ENTRY}(ptr %argument0, ptr %argument1, ptr %argument2) #0 {{",
            *self._prologue,
            *pointers,
            *(instruction.text for instruction in self._body if instruction.needed),
            "ret void }",
            f'attributes #0 = {{ nounwind "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"',
            f'"wasm-export-name"="{ENTRY}" }}',
        ]
        return "\n".join(lines), int(used)


_current: ContextVar[Program] = ContextVar("program")
current = _current.get
"""The program that this thread is tracing."""


@contextmanager
def tracing(width: int | None) -> Iterator[Program]:
    token = _current.set(Program(width))
    try:
        yield current()
    finally:
        _current.reset(token)
