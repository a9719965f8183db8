"""A made-up drive as ARS548 radars would report it, for users without hardware."""
