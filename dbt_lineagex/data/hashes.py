"""The hashes that a result stores in place of text. Released results hold them, so they never change."""

from hashlib import blake2b, sha256


def sql_hash(sql: str) -> str:
    return blake2b(sql.encode(errors="replace"), digest_size=8).hexdigest() if sql else ""


def text_hash(*texts: str) -> str:
    return sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]
