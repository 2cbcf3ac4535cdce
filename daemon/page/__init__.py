"""The live page, the browser as a sensor, and the feed for sketches."""
