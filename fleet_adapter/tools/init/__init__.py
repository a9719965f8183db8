"""`init`: draft a vehicle file from a recording."""
