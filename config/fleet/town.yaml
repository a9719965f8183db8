# yaml-language-server: $schema=../../schema/vehicle.schema.json
# A layer for buses on town routes, where bikes are near enough to be believed.
common:
  classification_remap: {MOTORCYCLE: MOTORCYCLE, BICYCLE: BICYCLE}
merge:
  keep:
    tracks: {max_range: 120}
