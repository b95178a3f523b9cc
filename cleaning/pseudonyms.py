"""The pseudonymous ids of reviews and users in an export. Released exports depend on every byte hashed here."""

from hashlib import blake2b


def compute_review_id(key: bytes, source: str, review_key: str, twin: int) -> str:
    # The prefix stops spreadsheets and CSV readers from parsing an id as a number.
    return "r" + blake2b(f"review\0{source}\0{review_key}\0{twin}".encode(), key=key, digest_size=10).hexdigest()


def compute_user_id(key: bytes, source: str, author: str) -> str:
    return "u" + blake2b(f"user\0{source}\0{author}".encode(), key=key, digest_size=10).hexdigest()


def hash_item(key: bytes, source: str, item: str) -> str:
    return blake2b(f"item\0{source}\0{item}".encode(), key=key, digest_size=8).hexdigest()


def compute_source_fingerprint(key: bytes, source_id: int) -> str:
    """Distinguishes a source from one of the same name in another store, or one that was removed and recreated."""
    return blake2b(f"origin\0{source_id}".encode(), key=key, digest_size=8).hexdigest()


def hash_identity(identity: str) -> int:
    """An unkeyed 64-bit hash, the same in every store. It determines the split of a review, user or item."""
    return int.from_bytes(blake2b(identity.encode(), digest_size=8).digest())
