"""What trees, SVMs and clusterers share: checked input, class labels and the estimator base."""
