// Gathers the microphone's samples into 16-bit chunks, on the audio thread.

const SIZE = 4096;

registerProcessor(
  "chunker",
  class extends AudioWorkletProcessor {
    samples = new Int16Array(SIZE);
    count = 0;

    process([[channel = []]]) {
      for (const value of channel) {
        this.samples[this.count++ % SIZE] = 32767 * Math.max(-1, Math.min(value, 1));
        if (this.count % SIZE === 0)
          this.port.postMessage({ first: this.count - SIZE, samples: this.samples });
      }
      return true;
    }
  },
);
