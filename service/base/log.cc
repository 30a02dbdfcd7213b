#include "service/base/log.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "service/base/wire.h"

namespace foldry::log {
namespace {

std::atomic<Level> least_level = Level::kOff;

spdlog::logger& Logger() {
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("foldry", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                      spdlog::pattern_time_type::utc);
    made->set_level(spdlog::level::debug);
    return made;
  }();
  return *logger;
}

std::string JsonString(absl::string_view text) {
  google::protobuf::StringValue value;
  value.set_value(wire::ValidText(text, 4096));
  std::string json;
  return google::protobuf::util::MessageToJsonString(value, &json).ok() ? json : "null";
}

}  // namespace

void Start(Level least) { least_level = least; }

bool Enabled(Level level) { return level >= least_level.load(std::memory_order_relaxed); }

void Write(Level level, absl::string_view event,
           std::initializer_list<std::pair<absl::string_view, absl::string_view>> fields) {
  if (!Enabled(level)) return;
  std::string line = absl::StrCat(R"("event":)", JsonString(event));
  for (const auto& field : fields) {
    absl::StrAppend(&line, ",\"", field.first, "\":", JsonString(field.second));
  }
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  Logger().log(kLevels.at(static_cast<size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace foldry::log
