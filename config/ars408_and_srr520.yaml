# yaml-language-server: $schema=../schema/vehicle.schema.json
# An ARS408 in front and an SRR520 at each corner. Both drivers publish RadarTracks.
common:
  input: radar_tracks
  velocities: absolute  # Nebula's SRR520 driver
  max_lateral_speed: 7  # Autoware's noise filter; give .inf to a radar that has none today
  topics:
    objects: /sensing/radar/{name}/objects_raw
    detections: /sensing/radar/{name}/detected_objects
    tracks: /sensing/radar/{name}/tracked_objects
radars:
  front_center:
    velocities: relative  # ars408_driver
  front_left:
  front_right:
  rear_left:
  rear_right:
merge:
  topics:
    detections: /sensing/radar/detected_objects
    tracks: /sensing/radar/tracked_objects
