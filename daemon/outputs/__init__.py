"""What artists' tools take in place of JSON over MQTT: OSC, bare values, Home Assistant and cues."""
