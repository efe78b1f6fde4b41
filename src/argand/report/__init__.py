"""A fit's result: as sentences, as JSON, and as one self-contained page."""
