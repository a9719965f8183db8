rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 410000000
  files:
  - duration:
      nanoseconds: 410000000
    message_count: 33
    path: input_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 33
  relative_file_paths:
  - input_0.mcap
  ros_distro: ''
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /tf_static
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 1\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 8
    topic_metadata:
      name: /localization/kinematic_state
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 10\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/front/objects_raw
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 5\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: radar_msgs/msg/RadarTracks
      type_description_hash: RIHS01_3bd7d07e46d13682e4d9fa9fdb2c5f4ed9b1c4ebb08a34b31dbfc2c3ff601889
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/left/objects_raw
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 5\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: radar_msgs/msg/RadarTracks
      type_description_hash: RIHS01_3bd7d07e46d13682e4d9fa9fdb2c5f4ed9b1c4ebb08a34b31dbfc2c3ff601889
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/rear/objects_raw
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 5\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 2"
      serialization_format: cdr
      type: radar_msgs/msg/RadarTracks
      type_description_hash: RIHS01_3bd7d07e46d13682e4d9fa9fdb2c5f4ed9b1c4ebb08a34b31dbfc2c3ff601889
  version: 8
