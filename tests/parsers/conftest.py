import pytest


@pytest.fixture
def in_praat():
    """A function that returns the tiers of a file as Praat reads them."""
    parselmouth = pytest.importorskip("parselmouth")
    call = parselmouth.praat.call

    def list_entries(grid, tier):
        if not call(grid, "Is interval tier", tier):
            queries, count = ("Get time of point", "Get label of point"), "Get number of points"
        else:
            queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
            count = "Get number of intervals"
        numbers = range(1, call(grid, count, tier) + 1)
        return [tuple(call(grid, query, tier, number) for query in queries) for number in numbers]

    def read(path):
        grid = parselmouth.read(str(path))
        tiers = range(1, call(grid, "Get number of tiers") + 1)
        return [(call(grid, "Get tier name", tier), list_entries(grid, tier)) for tier in tiers]

    return read


@pytest.fixture
def table_cases(cases):
    return cases / "reported" / "tables"


@pytest.fixture
def export_cases(cases):
    return cases / "reported" / "exports"
