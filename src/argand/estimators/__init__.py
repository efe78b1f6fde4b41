"""scikit-learn estimators, and certifying, saving and loading them."""
