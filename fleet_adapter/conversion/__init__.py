"""What the adapter computes: the latch, labels, track ids and kinematics."""
