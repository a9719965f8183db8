rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 350000000
  files:
  - duration:
      nanoseconds: 350000000
    message_count: 48
    path: converter_output_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000060000000
  message_count: 48
  relative_file_paths:
  - converter_output_0.mcap
  ros_distro: ''
  starting_time:
    nanoseconds_since_epoch: 1700000000060000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/front/detected_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/DetectedObjects
      type_description_hash: RIHS01_2facd6b15786cbd1f720cdd23d22e6d60d2e7e83b8dff8fd401330e24edb187b
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/front/tracked_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/TrackedObjects
      type_description_hash: RIHS01_3559bd4e62ce8a4d96e32720c02bbe656cc090bb2b3f3f91f52a7c3ab095417a
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/left/detected_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/DetectedObjects
      type_description_hash: RIHS01_2facd6b15786cbd1f720cdd23d22e6d60d2e7e83b8dff8fd401330e24edb187b
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/left/tracked_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/TrackedObjects
      type_description_hash: RIHS01_3559bd4e62ce8a4d96e32720c02bbe656cc090bb2b3f3f91f52a7c3ab095417a
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/rear/detected_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/DetectedObjects
      type_description_hash: RIHS01_2facd6b15786cbd1f720cdd23d22e6d60d2e7e83b8dff8fd401330e24edb187b
  - message_count: 8
    topic_metadata:
      name: /sensing/radar/rear/tracked_objects
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\
        \ {nsec: 854775807, sec: 9223372036}\n  depth: 1\n  durability: 2\n  history:\
        \ 1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:\
        \ {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: autoware_perception_msgs/msg/TrackedObjects
      type_description_hash: RIHS01_3559bd4e62ce8a4d96e32720c02bbe656cc090bb2b3f3f91f52a7c3ab095417a
  version: 8
