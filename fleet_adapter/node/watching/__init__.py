"""What objects and odometry show over time: blind, frozen or turned radars, a wrong twist."""
