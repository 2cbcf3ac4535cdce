// An AI-Thinker ESP32-CAM, sending 640×480 JPEGs ten times a second. Not yet run on a board.
#include <FusionNetSensors.h>
#include <esp_camera.h>

fusionnet::Link broker({
    "WIFI NAME",
    "WIFI PASSWORD",
    "BROKER ADDRESS",
    1883,
    "DEVICE PASSWORD",
    "fusionnet/main/in/camera/door",
    "pool.ntp.org",
});

constexpr uint32_t kFrameMs = 100;
constexpr size_t kMostBytes = 65000;  // PubSubClient 2.8 cannot announce a longer message

void setup() {
  Serial.begin(115200);
  camera_config_t config = {};
  config.pin_pwdn = 32;
  config.pin_reset = -1;
  config.pin_xclk = 0;
  config.pin_sccb_sda = 26;
  config.pin_sccb_scl = 27;
  config.pin_d0 = 5;
  config.pin_d1 = 18;
  config.pin_d2 = 19;
  config.pin_d3 = 21;
  config.pin_d4 = 36;
  config.pin_d5 = 39;
  config.pin_d6 = 34;
  config.pin_d7 = 35;
  config.pin_vsync = 25;
  config.pin_href = 23;
  config.pin_pclk = 22;
  config.xclk_freq_hz = 20000000;
  config.pixel_format = PIXFORMAT_JPEG;
  config.frame_size = FRAMESIZE_VGA;
  config.jpeg_quality = 15;  // lower is finer, and bright scenes then overflow the frame buffer
  config.fb_count = 2;
  config.fb_location = CAMERA_FB_IN_PSRAM;
  config.grab_mode = CAMERA_GRAB_LATEST;
  if (esp_camera_init(&config) != ESP_OK) {
    Serial.println("No camera; check its cable, the pins and that PSRAM is enabled");
    delay(5000);
    ESP.restart();
  }
  broker.begin();
}

void loop() {
  uint32_t beganMs = millis();
  if (camera_fb_t* frame = esp_camera_fb_get()) {
    // The driver stamps a frame with the time since boot.
    int64_t ageUs = esp_timer_get_time() - (frame->timestamp.tv_sec * 1000000LL + frame->timestamp.tv_usec);
    uint8_t stamp[fusionnet::kStampBytes];
    fusionnet::packStamp(stamp, fusionnet::nowUs() - ageUs);
    if (frame->len < kMostBytes) broker.publish(stamp, sizeof stamp, frame->buf, frame->len);
    esp_camera_fb_return(frame);
  }
  uint32_t tookMs = millis() - beganMs;
  if (tookMs < kFrameMs) delay(kFrameMs - tookMs);
}
