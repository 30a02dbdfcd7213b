#include "tests/support/request_reader.h"

#include <type_traits>

#include "tests/support/wire.h"

namespace foldry::test {
namespace {

class RequestReader {
 public:
  explicit RequestReader(std::FILE* stream) : stream_(stream) {}

  template <typename... Members>
  void Read(Members&... members) {
    (ReadOne(members), ...);
  }

 private:
  template <typename Number>
  std::enable_if_t<std::is_scalar_v<Number>> ReadOne(Number& number) {
    number = static_cast<Number>(GetNumber(stream_));
  }
  void ReadOne(std::string& bytes) { bytes = GetBytes(stream_); }
  template <typename Item>
  void ReadOne(std::vector<Item>& list) {
    list.resize(GetNumber(stream_));
    for (Item& item : list) ReadOne(item);
  }
  void ReadOne(std::map<uint32_t, std::string>& spec) {
    for (uint32_t count = GetNumber(stream_); count > 0; --count) ReadOne(spec[GetNumber(stream_)]);
  }

  void ReadOne(Binding& it) { Read(it.set, it.binding, it.buffer, it.uniform); }
  void ReadOne(Dispatch& it) {
    Read(it.module, it.entry, it.bindings, it.push_constants, it.spec, it.groups[0], it.groups[1],
         it.groups[2]);
  }
  void ReadOne(Image& it) {
    Read(it.buffer, it.view_type, it.format, it.usage, it.texel_size, it.extent.width,
         it.extent.height, it.extent.depth, it.layers, it.levels, it.samples, it.sparse);
  }
  void ReadOne(Descriptor& it) {
    Read(it.set, it.binding, it.type, it.resource, it.texel_format, it.filter, it.address_mode,
         it.compare);
  }
  void ReadOne(Stage& it) { Read(it.stage, it.module, it.entry, it.spec); }
  void ReadOne(Attribute& it) { Read(it.location, it.format, it.offset); }
  void ReadOne(Attachment& it) { Read(it.slot, it.image, it.written); }
  void ReadOne(Draw& it) {
    Read(it.stages, it.descriptors, it.push_constants, it.topology, it.vertices, it.vertex_count,
         it.vertex_stride, it.attributes, it.targets, it.inputs);
  }
  void ReadOne(Address& it) { Read(it.buffer, it.offset, it.target); }

  std::FILE* stream_;
};

}  // namespace

Request ReadRequest(std::FILE* stream) {
  Request request;
  RequestReader(stream).Read(request.buffers, request.dispatches, request.images, request.draws,
                             request.addresses);
  return request;
}

}  // namespace foldry::test
