"""What a model that was taught on site adds to the network, as it is served."""
