"""The ROS shell around the manager, and the only code that imports rclpy."""
