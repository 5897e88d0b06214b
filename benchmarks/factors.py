"""The PCA study of the S&P 500 panel, 1995 to 2024, beside a plain pandas and scikit-learn script."""

from structure import side_by_side

if __name__ == "__main__":
    side_by_side("factors", ["--models", "pca"], ["{out}"], {"explained": ("pca", "explained")})
