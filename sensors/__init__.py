"""From the bytes that devices send to aligned, preprocessed samples."""
