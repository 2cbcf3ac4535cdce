"""The outside world: config, MQTT and the command line."""
