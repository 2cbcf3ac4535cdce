"""The core: messages and the passing of time in, readings out. No I/O and no clock."""
