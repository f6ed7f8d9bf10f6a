"""Forms derived from Pydantic schemas, so that a new hook kind or spec key needs no page code."""
