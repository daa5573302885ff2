"""A vault on disk: JSON, which is encrypted with AES-GCM under a key that scrypt makes from a passphrase."""

import base64
import hashlib
import json
import os
import re
import secrets
from pathlib import Path

from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.files import read_versioned, write_json

FORMAT = 1
KEY_VARIABLE = "MACGRAPH_VAULT_KEY"
SHORTEST_KEY = 12
_SALT_BYTES, _NONCE_BYTES = 16, 12
_STAND_IN = re.compile(r"[A-Z][A-Z0-9_]*_[0-9]{1,9}")


def resolve_key(key: str | None = None) -> str | None:
    key = os.environ.get(KEY_VARIABLE) if key is None else key
    if key is not None and len(key) < SHORTEST_KEY:
        raise InputError(f"The vault's key is short enough to guess; give it {SHORTEST_KEY} or more characters.")
    return key


def write_vault(path: Path, content: dict[str, Json], key: str | None) -> None:
    if key := resolve_key(key):
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        salt, nonce = secrets.token_bytes(_SALT_BYTES), secrets.token_bytes(_NONCE_BYTES)
        sealed = AESGCM(_stretch(key, salt)).encrypt(nonce, json.dumps(content).encode(), None)
        content = {"encrypted": base64.b64encode(salt + nonce + sealed).decode()}
    write_json(path, {"format": FORMAT, "kind": "vault", **content})


def read_vault(path: Path, key: str | None) -> tuple[dict[str, str], dict[str, int]]:
    """The values, and how many times any are escaped for JSON, by stand-in."""
    stored = read_versioned(path, FORMAT)
    if stored.get("kind") != "vault":
        raise InputError(f"{path} is not a vault; name the file that --vault wrote.")
    if "encrypted" in stored:
        stored = _decrypt(stored["encrypted"], resolve_key(key), path)
    values, escapes = stored.get("values"), stored.get("escapes", {})
    is_sound = all(
        isinstance(part, dict) and all(_STAND_IN.fullmatch(name) and isinstance(v, kind) for name, v in part.items())
        for part, kind in ((values, str), (escapes, int))
    )
    if not is_sound:
        raise InputError(f"{path} is damaged; restore it from a copy.")
    return values, escapes


def _decrypt(encoded: str, key: str | None, path: Path) -> Json:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    if not key:
        raise InputError(f"{path} is encrypted; put its key in {KEY_VARIABLE}.")
    try:
        packed = base64.b64decode(encoded)
        salt, rest = packed[:_SALT_BYTES], packed[_SALT_BYTES:]
        return json.loads(AESGCM(_stretch(key, salt)).decrypt(rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], None))
    except (InvalidTag, ValueError, TypeError):
        raise InputError(f"{path} does not open with this key, or is damaged; check the key.") from None


def _stretch(key: str, salt: bytes) -> bytes:
    return hashlib.scrypt(os.fsencode(key), salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32)
