// Packs the payloads that DeepFusionNet reads. Plain C++, so that the tests can compile it on a computer.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

namespace fusionnet {

constexpr size_t kStampBytes = 12;
constexpr size_t kWavHeaderBytes = 44;
constexpr size_t kMostMotionBytes = 128;  // of one sample as JSON, with the comma or bracket after it

inline uint8_t* putLittleEndian(uint8_t* out, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) *out++ = static_cast<uint8_t>(value >> (8 * i));
  return out;
}

inline uint8_t* putText(uint8_t* out, const char* text) {
  memcpy(out, text, strlen(text));
  return out + strlen(text);
}

// Goes before a JPEG or a WAV. The time is that of the frame, or of the first sample.
inline size_t packStamp(uint8_t* out, uint64_t timeUs) {
  return putLittleEndian(putText(out, "FNT1"), timeUs, 8) - out;
}

// An I2S microphone's 32-bit words, as a stamped 16-bit WAV.
// `out` holds kStampBytes + kWavHeaderBytes + 2 * count.
inline size_t packSound(uint8_t* out, uint64_t timeUs, uint32_t rateHz, const int32_t* words, size_t count) {
  uint8_t* at = out + packStamp(out, timeUs);
  at = putLittleEndian(putText(at, "RIFF"), kWavHeaderBytes - 8 + 2 * count, 4);
  at = putLittleEndian(putText(at, "WAVEfmt "), 16, 4);
  at = putLittleEndian(at, 1, 2);  // integers
  at = putLittleEndian(at, 1, 2);  // one channel
  at = putLittleEndian(at, rateHz, 4);
  at = putLittleEndian(at, 2 * rateHz, 4);
  at = putLittleEndian(at, 2, 2);
  at = putLittleEndian(at, 16, 2);
  at = putLittleEndian(putText(at, "data"), 2 * count, 4);
  for (size_t i = 0; i < count; i++) {
    // Four times louder than the top 16 bits, in which a quiet room would be nearly all zeros.
    int32_t sample = words[i] / (1 << 14);
    sample = sample > INT16_MAX ? INT16_MAX : sample < INT16_MIN ? INT16_MIN : sample;
    at = putLittleEndian(at, static_cast<uint16_t>(sample), 2);
  }
  return at - out;
}

// An MPU6050's 14 registers from ACCEL_XOUT_H on, with its ranges set to 8 g and 2000 deg/s.
struct Motion {
  uint64_t timeUs;
  uint8_t registers[14];
};

// A batch as JSON in m/s² and rad/s. `out` holds 2 + kMostMotionBytes * count.
inline size_t packMotion(char* out, const Motion* samples, size_t count) {
  char* at = out;
  *at++ = '[';
  for (size_t i = 0; i < count; i++) {
    const Motion& sample = samples[i];
    auto counts = [&](int word) {
      return static_cast<int16_t>(sample.registers[2 * word] << 8 | sample.registers[2 * word + 1]);
    };
    const double accel = 9.80665 / 4096, gyro = 3.14159265 / 180 / 16.4;
    // The time is printed in two parts, since a float would round it to minutes.
    at += snprintf(at, kMostMotionBytes + 1,
                   "{\"t\":%lu.%06lu,\"ax\":%.3f,\"ay\":%.3f,\"az\":%.3f,\"gx\":%.4f,\"gy\":%.4f,\"gz\":%.4f}%c",
                   static_cast<unsigned long>(sample.timeUs / 1000000),
                   static_cast<unsigned long>(sample.timeUs % 1000000), counts(0) * accel, counts(1) * accel,
                   counts(2) * accel, counts(4) * gyro, counts(5) * gyro, counts(6) * gyro,
                   i + 1 < count ? ',' : ']');
  }
  return at - out;
}

}  // namespace fusionnet
