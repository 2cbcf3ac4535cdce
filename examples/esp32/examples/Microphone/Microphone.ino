// An INMP441 with L/R tied to ground, sending 16 kHz WAV chunks. Not yet run on a board.
#include <ESP_I2S.h>
#include <FusionNetSensors.h>

fusionnet::Link broker({
    "WIFI NAME",
    "WIFI PASSWORD",
    "BROKER ADDRESS",
    1883,
    "DEVICE PASSWORD",
    "fusionnet/main/in/mic/stage",
    "pool.ntp.org",
});

constexpr int kSckPin = 14, kWsPin = 15, kSdPin = 32;
constexpr uint32_t kRateHz = 16000;
constexpr size_t kSamples = 640;

struct Chunk {
  uint8_t bytes[fusionnet::kStampBytes + fusionnet::kWavHeaderBytes + 2 * kSamples];
};

I2SClass i2s;
QueueHandle_t chunks;

// In a task of its own, so that a stalled network leaves no hole in the sound.
void record(void*) {
  static int32_t words[kSamples];
  static Chunk chunk;
  for (;;) {
    if (i2s.readBytes(reinterpret_cast<char*>(words), sizeof words) != sizeof words) continue;
    uint64_t firstUs = fusionnet::nowUs() - kSamples * 1000000ULL / kRateHz;
    fusionnet::packSound(chunk.bytes, firstUs, kRateHz, words, kSamples);
    xQueueSend(chunks, &chunk, 0);
  }
}

void setup() {
  Serial.begin(115200);
  i2s.setPins(kSckPin, kWsPin, -1, kSdPin);
  // If `fusionnet doctor` reports digital silence, the microphone is on the other slot.
  if (!i2s.begin(I2S_MODE_STD, kRateHz, I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_MONO, I2S_STD_SLOT_LEFT)) {
    Serial.println("I2S did not start; check the pins");
    delay(5000);
    ESP.restart();
  }
  chunks = xQueueCreate(25, sizeof(Chunk));
  xTaskCreate(record, "record", 4096, nullptr, 2, nullptr);
  broker.begin();
}

void loop() {
  static Chunk chunk;
  if (xQueueReceive(chunks, &chunk, portMAX_DELAY)) broker.publish(chunk.bytes, sizeof chunk.bytes);
}
