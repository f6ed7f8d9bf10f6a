"""The Specs pages, and the controls that only a spec needs."""
