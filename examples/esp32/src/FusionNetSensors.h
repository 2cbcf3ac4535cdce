// Keeps Wi-Fi, the time and the broker connected. Not yet run on a board.
#pragma once

#include <PubSubClient.h>
#include <WiFi.h>
#include <esp_sntp.h>
#include <esp_timer.h>
#include <sys/time.h>

#include "FusionNetPayloads.h"

namespace fusionnet {

struct Settings {
  const char* wifiName;
  const char* wifiPassword;
  const char* broker;  // these three are printed by `fusionnet run --lan`
  uint16_t port;
  const char* password;
  const char* topic;
  const char* timeServer;
};

// Unix time once NTP has answered, and until then the time since boot. The daemon follows either.
inline uint64_t nowUs() {
  timeval now;
  gettimeofday(&now, nullptr);
  return static_cast<uint64_t>(now.tv_sec) * 1000000 + now.tv_usec;
}

class Link {
 public:
  explicit Link(const Settings& settings) : settings_(settings), mqtt_(socket_) {}

  void begin() {
    WiFi.mode(WIFI_STA);
    WiFi.setSleep(false);  // power saving holds messages back for up to a beacon interval
    WiFi.begin(settings_.wifiName, settings_.wifiPassword);
    sntp_set_sync_interval(60000);  // in the default hour, a crystal drifts by tenths of a second
    configTime(0, 0, settings_.timeServer);
    mqtt_.setServer(settings_.broker, settings_.port);
    mqtt_.setSocketTimeout(2);
  }

  // False if the message was dropped. Nothing is kept for later, since old samples are of no use.
  bool publish(const uint8_t* head, size_t headBytes, const uint8_t* body = nullptr, size_t bodyBytes = 0) {
    if (!keepConnected()) return false;
    // Written in pieces, since the client's own buffer holds only 256 bytes.
    bool sent = mqtt_.beginPublish(settings_.topic, headBytes + bodyBytes, false) &&
                mqtt_.write(head, headBytes) == headBytes &&
                (bodyBytes == 0 || mqtt_.write(body, bodyBytes) == bodyBytes) && mqtt_.endPublish();
    if (!sent) socket_.stop();  // half a message would garble all that follow
    return sent;
  }

 private:
  static constexpr uint32_t kRetryMs = 2000, kRejoinMs = 15000, kRestartMs = 300000;

  bool keepConnected() {
    uint32_t now = millis();
    if (mqtt_.loop()) {
      workedMs_ = joinedMs_ = now;
      return true;
    }
    if (now - workedMs_ > kRestartMs) ESP.restart();  // for a radio that has hung
    if (WiFi.status() != WL_CONNECTED) {
      if (now - joinedMs_ > kRejoinMs) {
        joinedMs_ = now;
        WiFi.disconnect();
        WiFi.begin(settings_.wifiName, settings_.wifiPassword);
      }
      return false;
    }
    if (now - triedMs_ < kRetryMs) return false;
    triedMs_ = now;
    // Each board needs its own id, or the broker drops one whenever another connects.
    if (!mqtt_.connect(WiFi.macAddress().c_str(), "device", settings_.password)) {
      Serial.printf("The broker did not accept us: PubSubClient state %d\n", mqtt_.state());
      return false;
    }
    socket_.setNoDelay(true);
    return true;
  }

  Settings settings_;
  WiFiClient socket_;
  PubSubClient mqtt_;
  uint32_t workedMs_ = 0, joinedMs_ = 0, triedMs_ = 0;
};

}  // namespace fusionnet
