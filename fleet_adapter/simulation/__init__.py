"""Made-up drives with a known truth, as a vehicle's radars would report them."""
