"""Every rule about time: the one clock, the verdict on each radar's stamps, the merged stamp."""
