"""Read the declarations in a Java class file, as chapter 4 of the JVM's specification lays them out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

PUBLIC, STATIC, BRIDGE, VARARGS, ABSTRACT, SYNTHETIC = 0x1, 0x8, 0x40, 0x80, 0x400, 0x1000
TRANSIENT = 0x80

_UTF8, _INTEGER, _CLASS = 1, 3, 7
_CONSTANT_SIZES = {
    **dict.fromkeys((7, 8, 16, 19, 20), 2),
    **dict.fromkeys((3, 4, 9, 10, 11, 12, 17, 18), 4),
    **{15: 3, 5: 8, 6: 8},
}
_DEEPEST_ANNOTATION = 16


class Malformed(Exception):
    """The bytes are no class file."""


class Annotation(NamedTuple):
    name: str
    """Without its package."""
    values: dict[str, Any]
    """Each is a string, a number, an annotation or a list of these."""


class Member(NamedTuple):
    """A field or a method."""

    name: str
    flags: int
    signature: str
    """Its type, with generic arguments where the compiler recorded them."""
    annotations: list[Annotation]
    parameter_annotations: list[list[Annotation]]
    parameter_names: list[str]
    """Empty unless it was compiled with `-parameters` or `-g`."""


class ClassFile(NamedTuple):
    name: str
    flags: int
    parent: str
    signature: str
    annotations: list[Annotation]
    fields: list[Member]
    methods: list[Member]


class _ByteReader:
    def __init__(self, data: bytes, pool: dict[int, tuple[int, bytes]]) -> None:
        self.data = data
        self.pool = pool
        self.offset = 0

    def take(self, size: int) -> bytes:
        self.offset += size
        if self.offset > len(self.data):
            raise Malformed("it ends too early")
        return self.data[self.offset - size : self.offset]

    def number(self, size: int = 2) -> int:
        return int.from_bytes(self.take(size), "big")

    def listed(self, item: Callable[[], T], count_size: int = 2) -> list[T]:
        return [item() for _ in range(self.number(count_size))]

    def constant(self, index: int, tag: int) -> bytes:
        found, data = self.pool.get(index, (0, b""))
        if found != tag:
            raise Malformed("it refers to a constant that it doesn't have")
        return data

    def text_at(self, index: int) -> str:
        # Java writes NUL as two bytes, and a character beyond 16 bits as two surrogates.
        data = self.constant(index, _UTF8).replace(b"\xc0\x80", b"\0")
        try:
            return data.decode(errors="surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            return data.decode(errors="replace")

    def text(self) -> str:
        return self.text_at(self.number())

    def optional_text(self) -> str:
        return self.text_at(index) if (index := self.number()) else ""

    def class_name(self) -> str:
        if not (index := self.number()):
            return ""
        return self.text_at(int.from_bytes(self.constant(index, _CLASS), "big")).replace("/", ".")

    def read_pool(self) -> None:
        index, count = 1, self.number()
        while index < count:
            tag = self.number(1)
            if tag != _UTF8 and tag not in _CONSTANT_SIZES:
                raise Malformed(f"it has a constant of the unknown kind {tag}")
            size = self.number() if tag == _UTF8 else _CONSTANT_SIZES[tag]
            self.pool[index] = tag, self.take(size)
            index += 2 if _CONSTANT_SIZES.get(tag) == 8 else 1

    def attributes(self) -> dict[str, _ByteReader]:
        return dict(self.listed(lambda: (self.text(), _ByteReader(self.take(self.number(4)), self.pool))))

    def annotations(self) -> list[Annotation]:
        return self.listed(self.annotation)

    def annotation(self, depth: int = 0) -> Annotation:
        name = self.text().rstrip(";").rpartition("/")[2]
        return Annotation(name, dict(self.listed(lambda: (self.text(), self.element(depth + 1)))))

    def element(self, depth: int) -> Any:
        if depth > _DEEPEST_ANNOTATION:
            raise Malformed("its annotations are nested too deeply")
        tag = self.take(1)
        if tag == b"@":
            return self.annotation(depth)
        if tag == b"[":
            return self.listed(lambda: self.element(depth + 1))
        if tag == b"e":
            self.text()  # The enum's class comes before the constant's name.
        if tag in b"sce":
            return self.text()
        index = self.number()
        return int.from_bytes(self.constant(index, _INTEGER), "big") if tag in b"BCISZ" else 0

    def member(self) -> Member:
        flags, name, descriptor, found = self.number(), self.text(), self.text(), self.attributes()
        of_parameters = found.get("RuntimeVisibleParameterAnnotations")
        return Member(
            name,
            flags,
            found["Signature"].text() if "Signature" in found else descriptor,
            _annotations(found),
            of_parameters.listed(of_parameters.annotations, count_size=1) if of_parameters else [],
            _parameter_names(found) if name == "<init>" else [],
        )

    def local_variables(self) -> list[str]:
        """Those of a Code attribute that hold a value from the start: `this`, then the parameters."""
        self.take(4)
        self.take(self.number(4))
        self.listed(lambda: self.take(8))
        table = self.attributes().get("LocalVariableTable")
        if not table:
            return []
        rows = table.listed(
            lambda: (table.number(), table.take(2), table.text(), table.take(2), table.number())
        )
        return [name for _, name in sorted((slot, name) for start, _, name, _, slot in rows if not start)]


def _annotations(attributes: dict[str, _ByteReader]) -> list[Annotation]:
    found = attributes.get("RuntimeVisibleAnnotations")
    return found.annotations() if found else []


def _parameter_names(attributes: dict[str, _ByteReader]) -> list[str]:
    if table := attributes.get("MethodParameters"):
        return [
            name for name, _ in table.listed(lambda: (table.optional_text(), table.number()), count_size=1)
        ]
    return attributes["Code"].local_variables()[1:] if "Code" in attributes else []


def read_class(data: bytes) -> ClassFile:
    reader = _ByteReader(data, {})
    if not data.startswith(b"\xca\xfe\xba\xbe"):
        raise Malformed("it doesn't begin like one")
    reader.take(8)
    reader.read_pool()
    flags, name, parent = reader.number(), reader.class_name(), reader.class_name()
    reader.listed(reader.number)  # Its interfaces.
    fields, methods, found = reader.listed(reader.member), reader.listed(reader.member), reader.attributes()
    signature = found["Signature"].text() if "Signature" in found else ""
    return ClassFile(name, flags, parent, signature, _annotations(found), fields, methods)
