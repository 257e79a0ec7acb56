"""What TensorFlow's ops are, take and give. Every list of op names is in this package."""
