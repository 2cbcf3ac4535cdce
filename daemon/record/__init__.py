"""Recording a space: the daemon's end, the recorder's end, and what passes between them."""
