"""The file of a certificate: a claim, and for each of its cases a tree of boxes or an argument."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.model.files import write_whole
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.reading.files import KEYS, read_limited_text

# A tree, with one byte for each box, level by level; or the record of an exact argument.
Part: TypeAlias = Array | Mapping[str, Any]

FORMAT, VERSIONS = "kinverify certificate", (1, 2, 3)
MAX_CERTIFICATE_BYTES = 50_000_000
MAX_CERTIFICATE_BOXES = 100_000_000


def refuse_to_overwrite(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"names a folder that does not exist: {path.parent}", "certificate")
    if path.exists():
        try:
            load(path)
        except InputError:
            raise InputError(f"would overwrite {path}, which is not one", "certificate") from None


def save(path: Path, entries: Mapping[str, Any], parts: Sequence[Part]) -> None:
    """In the earliest version that can hold it."""
    packed = [
        part
        if isinstance(part, Mapping)
        else base64.b64encode(zlib.compress(part.tobytes())).decode()
        for part in parts
    ]
    is_plain = (
        all(isinstance(part, str) for part in packed)
        and not entries.keys() & {"potential", "start"}
        and all(isinstance(ends, list) for ends in entries["ranges"].values())
    )
    has_own_scheme = any(isinstance(one, Mapping) for one in entries["scheme"] or ())
    version = 3 if has_own_scheme else 1 if is_plain else 2
    document = {"format": FORMAT, "version": version, "claim": entries, "trees": packed}
    write_whole(path, json.dumps(document, indent=1) + "\n")


def stored_scheme(scheme: Scheme) -> str | dict[str, str]:
    """A file holds no code, so of the user's own scheme it holds only what identifies it."""
    if scheme.is_built_in:
        return scheme.name
    return {"name": scheme.name, "fingerprint": scheme.fingerprint}


def with_own_schemes(entries: Mapping[str, Any], own: Sequence[Scheme]) -> dict[str, Any]:
    """The entries, with each fingerprint replaced by the scheme that has it."""
    stored, unused = entries.get("scheme"), list(own)

    def found(entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        name = quoted(str(entry.get("name")))
        match = next((one for one in own if one.fingerprint == entry.get("fingerprint")), None)
        if match is None and own:
            raise InputError(f"it is about a scheme {name} whose flows differ from those given")
        if match is None:
            raise InputError(
                f"it is about a scheme {name} that was built in Python, which it does not hold: "
                "pass that again, as in kinverify.check(recheck=path, scheme=scheme)"
            )
        unused[:] = [one for one in unused if one is not match]
        return match

    schemes = list(map(found, stored)) if isinstance(stored, list) else stored
    if unused:
        raise InputError(f"it has no use for the scheme {unused[0]} that was given")
    return {**entries, "scheme": schemes}


def load(path: Path) -> tuple[dict[str, Any], list[Part]]:
    text = read_limited_text(path, MAX_CERTIFICATE_BYTES)
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError
        if document["version"] in VERSIONS:
            entries = dict(document["claim"])
            if not set(entries) <= set(KEYS):
                raise ValueError
            limit = MAX_CERTIFICATE_BOXES // len(document["trees"])
            return entries, [_unpacked(part, limit) for part in document["trees"]]
    except (ValueError, KeyError, TypeError, RecursionError, ZeroDivisionError, zlib.error):
        raise InputError(f"{path} is not a certificate, or is damaged") from None
    raise InputError(f"{path} has a format version that this release does not know")


def _unpacked(part: Any, limit: int) -> Part:
    if isinstance(part, dict):
        return {"arguments": [str(name) for name in part["arguments"]]}
    stream = zlib.decompressobj()
    tree = stream.decompress(base64.b64decode(part), limit + 1)
    if not stream.eof:
        raise ValueError
    return np.frombuffer(tree, np.int8)
