"""The default clustering of the S&P 500 panel from 2018, beside a plain pandas and scikit-learn script."""

from structure import side_by_side

START = "2018-01-02"

if __name__ == "__main__":
    shown = {name: (name, "silhouette") for name in ("kmeans", "hierarchical")}
    side_by_side("cluster", ["--start", START], [START], shown)
