"""All that runs on a vehicle, but for the reading of the vehicle file in `config`."""
