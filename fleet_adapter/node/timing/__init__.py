"""Every rule about time: the clock, the verdict on each radar's stamps, and the merged stamp."""
