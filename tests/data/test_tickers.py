from outsample.data.tickers import match_tickers


def test_spellings_of_a_share_class_match():
    names = ["BRK.B", "brk-b", "BRK B", "BRK/B US Equity", "BRKB", "na"]
    assert match_tickers(names, ("NA", "BRK-B")).tolist() == [1, 1, 1, 1, -1, 0]


def test_a_spelling_that_fits_two_tickers_matches_only_exactly():
    assert match_tickers(["A.B", "A B"], ("A-B", "A.B")).tolist() == [1, -1]
