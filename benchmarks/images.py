"""Chart images of S&P 500 members in shuffled batches, as training draws them, against Pillow. One core each."""

import numpy as np
from harness import SP500, SP500_MEMBERS, best_of
from images_pillow import draw_chart

import outsample
from outsample.features.images import HEIGHTS, Charts

IMAGES, BATCH = 6400, 128


def compare(panel, bars):
    grids = {name: getattr(panel, name) for name in ("open", "high", "low", "close", "volume")}
    charts = Charts.of_prices(panel.member & panel.has_bar, **grids, bars=bars)
    batches = np.random.default_rng(0).choice(len(charts), (IMAGES // BATCH, BATCH), replace=False)

    def pillow(rows):
        return np.stack(
            [draw_chart(charts.series[end + 1 - bars : end + 1], HEIGHTS[bars]) for end in charts.ends[rows]]
        )

    differing = sum(np.count_nonzero(charts.batch(rows) != pillow(rows)) for rows in batches)
    ours, theirs = (
        IMAGES / best_of(lambda draw=draw: [len(draw(rows)) for rows in batches]) for draw in (charts.batch, pillow)
    )
    held, drawn = (charts.series.nbytes + charts.ends.nbytes) / 1e9, np.prod(charts.shape) / 1e9
    print(f"{bars:4}{ours:12,.0f}{theirs:10,.0f}{ours / theirs:7.0f}x{differing:15}{held:9.2f}{drawn:14.1f}")


if __name__ == "__main__":
    prices = outsample.read_prices(SP500, members=SP500_MEMBERS)
    print("Images a second")
    print(
        f"{'bars':4}{'Outsample':>12}{'Pillow':>10}{'ratio':>8}{'pixels differ':>15}{'GB held':>9}{'GB if stored':>14}"
    )
    for length in HEIGHTS:
        compare(prices, length)
