# yaml-language-server: $schema=../../schema/vehicle.schema.json
# A town bus whose rear radar is out for repair.
extends: town.yaml
radars:
  rear_center:
    enabled: false
