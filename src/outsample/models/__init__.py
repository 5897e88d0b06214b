"""Estimators in scikit-learn's style, baselines included."""
