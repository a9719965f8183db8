rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 50000000
  files:
  - duration:
      nanoseconds: 50000000
    message_count: 3
    path: sim_mcap.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 3
  relative_file_paths:
  - sim_mcap.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 2
    topic_metadata:
      name: /fleet_adapter/input/objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 5\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: autoware_sensing_msgs/msg/RadarObjects
      type_description_hash: 
        RIHS01_7d0bbbf85f7f8257fa79551dd1850550f52ad5bcd83584ae8b34dbc0b453adf5
  - message_count: 1
    topic_metadata:
      name: /fleet_adapter/input/radar_info
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 5\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: autoware_sensing_msgs/msg/RadarInfo
      type_description_hash: 
        RIHS01_1117c94b7c9e4d466eb7967542c23b1d6f49994bf2f1f6d16e922bfc2bb90412
  version: 8
