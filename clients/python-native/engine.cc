// The compiler as a Python module. Options and signatures cross as serialized messages, so that
// Python has one form of them, with a server or without.
#include <nanobind/nanobind.h>

#include <cfenv>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/compile.h"

namespace foldry {
namespace {

namespace nb = nanobind;

void Untimed(const char* /*pass*/) {}

absl::string_view ViewOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::bytes ToBytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

// Runs `work` without the GIL, and raises its failure.
template <typename Work>
auto Run(Work work) {
  auto result = [&] {
    const nb::gil_scoped_release released;
    // A library that Python has loaded may flush denormals, which would change what floats fold to.
    std::fenv_t callers{};
    std::fegetenv(&callers);
    const absl::Cleanup restore = [&] { std::fesetenv(&callers); };
    std::fesetenv(FE_DFL_ENV);
    return work();
  }();
  if (result.ok()) return *std::move(result);
  const std::string message(result.status().message());
  if (absl::IsOutOfRange(result.status())) throw std::overflow_error(message);
  if (absl::IsInternal(result.status())) throw std::runtime_error(message);
  throw std::invalid_argument(message);
}

class SharedSource {
 public:
  explicit SharedSource(const nb::bytes& bytes)
      : source_(Run([view = ViewOf(bytes)] { return Source::Read(view, Untimed); })) {}

  nb::tuple Compile(const nb::bytes& serialized_options) {
    v1::Options options;
    if (!options.ParseFromString(std::string(ViewOf(serialized_options)))) {
      throw std::invalid_argument("the options are no serialized foldry.v1.Options");
    }
    const Output output = Run([&] {
      const std::lock_guard lock(mutex_);
      return source_->Compile(options, Untimed);
    });
    nb::list diagnostics;
    for (const v1::Diagnostic& diagnostic : output.diagnostics) {
      diagnostics.append(ToBytes(diagnostic.SerializeAsString()));
    }
    return nb::make_tuple(ToBytes(output.artifact), ToBytes(output.signature), diagnostics);
  }

 private:
  const std::unique_ptr<Source> source_;
  std::mutex mutex_;
};

nb::bytes SignatureOf(const nb::bytes& source) {
  return ToBytes(Run([view = ViewOf(source)] { return Inspect(view, Untimed); }));
}

}  // namespace
}  // namespace foldry

NB_MODULE(_engine, module) {
  // Python need not free what a daemon thread holds at exit, and that is no fault to report.
  nanobind::set_leak_warnings(false);
  nanobind::class_<foldry::SharedSource>(module, "Source")
      .def(nanobind::init<const nanobind::bytes&>())
      .def("compile", &foldry::SharedSource::Compile);
  module.def("inspect", foldry::SignatureOf);
}
