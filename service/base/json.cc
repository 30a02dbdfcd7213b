#include "service/base/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "absl/strings/str_cat.h"
#include "service/base/wire.h"

namespace foldry {

namespace util = google::protobuf::util;

std::string ToJson(const google::protobuf::Message& message, JsonStyle style) {
  util::JsonPrintOptions options;
  options.add_whitespace =
      style == JsonStyle::kIndented || style == JsonStyle::kIndentedWithoutDefaults;
  const bool prints_defaults = style == JsonStyle::kIndented || style == JsonStyle::kOneLine;
#if GOOGLE_PROTOBUF_VERSION < 5026000
  options.always_print_primitive_fields = prints_defaults;
#else
  options.always_print_fields_with_no_presence = prints_defaults;
#endif
  options.preserve_proto_field_names = true;
  std::string json;
  // MessageToJsonString would give a map's keys in another order each time.
  static util::TypeResolver* const types = util::NewTypeResolverForDescriptorPool(
      "type", google::protobuf::DescriptorPool::generated_pool());
  const std::string type = absl::StrCat("type/", message.GetDescriptor()->full_name());
  if (!util::BinaryToJsonString(types, type, wire::SerializeInOrder(message), &json, options)
           .ok()) {
    json = "null";
  }
  if (json.back() != '\n') json += '\n';
  return json;
}

bool FromJson(absl::string_view json, google::protobuf::Message& message) {
  util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  return util::JsonStringToMessage({json.data(), json.size()}, &message, options).ok();
}

std::string JsonText(absl::string_view text) { return wire::ValidText(text, text.size()); }

}  // namespace foldry
