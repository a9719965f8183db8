/fleet_adapter:
  ros__parameters:
    config: /tmp/car/front_and_corners.yaml
    radars:
      front_center:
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
        default_size_x: 5.0
        default_size_y: 2.0
        default_size_z: 1.8
        default_velocity_z: 0.0
        enabled: true
        timeout: 0.5
        topics:
          detections: /sensing/radar/front_center/detected_objects
          objects: /sensing/radar/front_center/radar_objects
          radar_info: /sensing/radar/front_center/radar_info
          tracks: /sensing/radar/front_center/tracked_objects
      front_left:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: MOTORCYCLE
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 4.5
        default_size_y: 2.0
        default_size_z: 1.2
        default_velocity_z: 0.0
        enabled: true
        timeout: 1.0
        topics:
          detections: /sensing/radar/front_left/detected_objects
          objects: /sensing/radar/front_left/radar_objects
          radar_info: /sensing/radar/front_left/radar_info
          tracks: /sensing/radar/front_left/tracked_objects
      front_right:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: MOTORCYCLE
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 4.5
        default_size_y: 2.0
        default_size_z: 1.8
        default_velocity_z: 0.0
        enabled: true
        timeout: 1.0
        topics:
          detections: /sensing/radar/front_right/detected_objects
          objects: /sensing/radar/front_right/radar_objects
          radar_info: /sensing/radar/front_right/radar_info
          tracks: /sensing/radar/front_right/tracked_objects
      rear_left:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: MOTORCYCLE
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.5
        default_size_x: 4.5
        default_size_y: 2.0
        default_size_z: 1.8
        default_velocity_z: 0.0
        enabled: true
        timeout: 3.0
        topics:
          detections: /sensing/radar/rear_left/detected_objects
          objects: /sensing/radar/rear_left/radar_objects
          radar_info: /sensing/radar/rear_left/radar_info
          tracks: /sensing/radar/rear_left/tracked_objects
      rear_right:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: MOTORCYCLE
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.5
        default_size_x: 4.5
        default_size_y: 2.0
        default_size_z: 1.8
        default_velocity_z: 0.0
        enabled: true
        timeout: 1.0
        topics:
          detections: /sensing/radar/rear_right/detected_objects
          objects: /sensing/radar/rear_right/radar_objects
          radar_info: /sensing/radar/rear_right/radar_info
          tracks: /sensing/radar/rear_right/tracked_objects
    use_sim_time: false

