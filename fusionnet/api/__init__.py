"""What `import fusionnet` gives: subscribe to readings, publish samples, or run the pipeline in-process."""
