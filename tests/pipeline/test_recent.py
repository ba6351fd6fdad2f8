"""The cache of results that reading, editing, making and laying out documents share."""

from tillerman.documents.recent import Recent


def test_the_oldest_results_make_room_but_the_latest_always_stays():
    recent = Recent(4, len)
    for key in ("aa", "bb", "aa", "c"):
        recent.keep(key, key)
    assert list(recent) == ["aa", "c"]
    recent.keep("large", "large")
    assert list(recent) == ["large"]
