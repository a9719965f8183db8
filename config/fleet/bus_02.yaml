# yaml-language-server: $schema=../../schema/vehicle.schema.json
# A motorway bus with a seventh radar, an ARS408 on the roof.
extends: base.yaml
radars:
  roof:
    input: radar_tracks
    velocities: relative
    max_lateral_speed: 7
    topics:
      objects: /sensing/radar/roof/objects_raw
