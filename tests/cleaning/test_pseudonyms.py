"""The hashes that released exports depend on."""

from cleaning import pseudonyms


def test_released_hashes_never_change():
    assert pseudonyms.hash_identity("review_1") == 6232854324080110163
    assert pseudonyms.compute_review_id(b"key", "s", "review_1", 0) == "r0b3438a7329ef8e8fe90"
    assert pseudonyms.compute_user_id(b"key", "s", "ayşe") == "u8fd41d142e11e3d4562e"
