"""`inspect`: judge each radar's timing, objects and mounting."""
