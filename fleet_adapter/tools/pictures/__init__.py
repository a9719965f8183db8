"""Draw objects from above, and what all pictures share."""
