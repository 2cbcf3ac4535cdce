"""Training material for the camera: people, rooms, light, and the footage composed from them."""
