# yaml-language-server: $schema=../../schema/vehicle.schema.json
# What every bus of the fleet shares. A bus that differs in nothing starts from this file.
extends: ../x2.yaml
common:
  default_size_z: 1.8
  timeout: 0.5
merge:
  keep:
    tracks: {max_range: 300}
