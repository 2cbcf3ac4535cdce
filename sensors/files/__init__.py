"""Reads video, audio and IMU files as the messages that devices would have sent."""
