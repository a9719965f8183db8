# yaml-language-server: $schema=../../schema/vehicle.schema.json
# Buses on town routes, where bikes are near enough to be believed.
extends: base.yaml
common:
  classification_remap: {MOTORCYCLE: MOTORCYCLE, BICYCLE: BICYCLE}
merge:
  keep:
    tracks: {max_range: 120}
