# yaml-language-server: $schema=../schema/vehicle.schema.json
# One radar on the topic names of Autoware's adapter, so that its remapping rules keep working.
radars:
  radar:
    topics:
      objects: ~/input/objects
      radar_info: ~/input/radar_info
      detections: ~/output/detections
      tracks: ~/output/tracks
