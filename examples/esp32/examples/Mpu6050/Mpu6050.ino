// An MPU6050 on the default I2C pins, sending 100 samples a second in batches. Not yet run on a board.
#include <FusionNetSensors.h>
#include <Wire.h>

fusionnet::Link broker({
    "WIFI NAME",
    "WIFI PASSWORD",
    "BROKER ADDRESS",
    1883,
    "DEVICE PASSWORD",
    "fusionnet/main/in/imu/wand",
    "pool.ntp.org",
});

constexpr uint8_t kAddress = 0x68;
constexpr size_t kBatch = 5;

QueueHandle_t samples;

void writeRegister(uint8_t number, uint8_t value) {
  Wire.beginTransmission(kAddress);
  Wire.write(number);
  Wire.write(value);
  Wire.endTransmission();
}

void wake() {
  writeRegister(0x6B, 0x01);  // awake, on the gyroscope's clock
  writeRegister(0x1A, 0x03);  // a low-pass at 44 Hz, under half the rate that we read at
  writeRegister(0x1B, 0x18);  // 2000 deg/s and 8 g; a shake is past the defaults
  writeRegister(0x1C, 0x10);
}

bool readRegisters(uint8_t* registers, size_t count) {
  Wire.beginTransmission(kAddress);
  Wire.write(0x3B);
  return Wire.endTransmission(false) == 0 && Wire.requestFrom(kAddress, count) == count &&
         Wire.readBytes(registers, count) == count;
}

// In a task of its own, so that a stalled network leaves no hole in the samples.
void measure(void*) {
  TickType_t due = xTaskGetTickCount();
  for (uint32_t turn = 0;; turn++) {
    if (turn % 100 == 0) wake();  // a chip that lost power for a moment is asleep, at its default ranges
    vTaskDelayUntil(&due, pdMS_TO_TICKS(10));
    fusionnet::Motion sample = {fusionnet::nowUs(), {}};
    if (readRegisters(sample.registers, sizeof sample.registers)) xQueueSend(samples, &sample, 0);
  }
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  samples = xQueueCreate(100, sizeof(fusionnet::Motion));
  xTaskCreate(measure, "measure", 4096, nullptr, 2, nullptr);
  broker.begin();
}

void loop() {
  static fusionnet::Motion batch[kBatch];
  static char json[2 + fusionnet::kMostMotionBytes * kBatch];
  for (fusionnet::Motion& sample : batch) xQueueReceive(samples, &sample, portMAX_DELAY);
  broker.publish(reinterpret_cast<uint8_t*>(json), fusionnet::packMotion(json, batch, kBatch));
}
