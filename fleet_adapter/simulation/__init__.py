"""Made-up drives with a known truth, as a vehicle's radars would report them.

Start at drive.py. It fills a scene with traffic (world.py), lets each radar measure that
(sensor.py), and has each radar's driver publish the result (radar.py). Vectors in the plane are
complex numbers x + iy, so multiplying by a unit vector rotates, and dividing by it rotates back.
"""
