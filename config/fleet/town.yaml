# yaml-language-server: $schema=../../schema/vehicle.schema.json
# Buses on town routes, where bikes are near enough for the radars' bike labels to be right.
extends: base.yaml
common:
  classification_remap: {MOTORCYCLE: MOTORCYCLE, BICYCLE: BICYCLE}
merge:
  keep:
    tracks: {max_range: 120}
