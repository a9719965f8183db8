"""Show the radars and what became of their objects, in RViz or Foxglove."""
