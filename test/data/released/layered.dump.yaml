/car/radars:
  ros__parameters:
    config: /tmp/car/layered.yaml
    radars:
      merged:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: CAR
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 6.0
        default_size_y: 1.9
        default_size_z: 2.0
        default_velocity_z: 1.0e-07
        enabled: true
        timeout: 10.0
        topics:
          detections: /car/radars/merged/output/detections
          objects: /car/in/merged
          radar_info: /radar_info
          tracks: /car/radars/merged/output/tracks
      'no':
        classification_remap:
          ANIMAL: UNKNOWN
          BICYCLE: BICYCLE
          BUS: TRUCK
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: CAR
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 6.0
        default_size_y: 1.0
        default_size_z: 2.0
        default_velocity_z: 0.0
        enabled: true
        timeout: 1.0
        topics:
          detections: /car/radars/no/output/detections
          objects: /car/in/no
          radar_info: /radar_info
          tracks: /car/radars/no/output/tracks
      spare:
        enabled: false
    use_sim_time: false

