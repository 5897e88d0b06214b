"""The linear models against scikit-learn's pipelines for the same job, on the forest benchmark's rows, one thread."""

import numpy as np
from forest import TRAINING_ROWS, returns_and_labels
from harness import best_of
from sklearn import linear_model
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from outsample.models.linear import Lasso, Logistic


def main() -> None:
    X, y = (each[:TRAINING_ROWS] for each in returns_and_labels())
    last_fifth = [np.split(np.arange(len(y)), [len(y) * 4 // 5])]
    pairs = {
        "logistic, against L-BFGS": (Logistic(), linear_model.LogisticRegression()),
        "logistic, against Newton": (Logistic(), linear_model.LogisticRegression(solver="newton-cholesky")),
        "lasso, 40 penalties": (Lasso(), linear_model.LassoCV(alphas=40, cv=last_fifth)),
    }
    print(f"{'':28}{'ours s':>8}{'theirs s':>10}{'ratio':>7}")
    for name, (ours, theirs) in pairs.items():
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), theirs)
        with threadpool_limits(1):
            ours_s, theirs_s = (best_of(lambda model=model: model.fit(X, y)) for model in (ours, pipeline))
        print(f"{name:28}{ours_s:8.2f}{theirs_s:10.2f}{theirs_s / ours_s:6.1f}x")


if __name__ == "__main__":
    main()
