// The numbers and bytes of the protocol in dispatch.h.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace foldry::test {

inline void Put(std::string& message, size_t number) {
  const auto word = static_cast<uint32_t>(number);
  message.append(reinterpret_cast<const char*>(&word), sizeof word);
}

inline void Put(std::string& message, const std::string& bytes) {
  Put(message, bytes.size());
  message += bytes;
}

inline void Put(std::string& message, const std::vector<std::string>& list) {
  Put(message, list.size());
  for (const std::string& bytes : list) Put(message, bytes);
}

// At the end of the stream these return 0 or nothing, and the caller asks feof.
inline uint32_t GetNumber(std::FILE* stream) {
  uint32_t word = 0;
  return std::fread(&word, sizeof word, 1, stream) == 1 ? word : 0;
}

inline std::string GetBytes(std::FILE* stream) {
  std::string bytes(GetNumber(stream), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream));
  return bytes;
}

inline std::vector<std::string> GetList(std::FILE* stream) {
  std::vector<std::string> list(GetNumber(stream));
  for (std::string& bytes : list) bytes = GetBytes(stream);
  return list;
}

}  // namespace foldry::test
