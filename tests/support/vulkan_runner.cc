// Runs dispatches and draws for vulkan.h and vulkan.py, over the protocol in dispatch.h.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "tests/support/request_reader.h"
#include "tests/support/vulkan_device.h"
#include "tests/support/wire.h"

namespace foldry::test {
namespace {

// Uses the lavapipe that ./dev installed, unless the caller's environment names a driver.
void ChooseDriver() {
  std::error_code absent;
  for (const auto& manifest :
       std::filesystem::directory_iterator(FOLDRY_KHRONOS "/share/vulkan/icd.d", absent)) {
    setenv("VK_ICD_FILENAMES", manifest.path().c_str(), /*overwrite=*/0);
  }
  setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/0);
}

void Serve() {
  // What a driver prints must not mix with the replies.
  std::FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::optional<VulkanDevice> device;
  while (true) {
    Request request = ReadRequest(stdin);
    if (std::feof(stdin) || std::ferror(stdin)) return;

    std::string error;
    try {
      if (!device) device.emplace();
      device->Run(request);
    } catch (const std::runtime_error& failure) {
      error = std::string(failure.what()) + (device ? "" : "; ./dev setup installs a driver");
    }
    std::string reply;
    Put(reply, error);
    Put(reply, request.buffers);
    std::fwrite(reply.data(), 1, reply.size(), replies);
    std::fflush(replies);
  }
}

}  // namespace
}  // namespace foldry::test

int main() {
  foldry::test::ChooseDriver();
  foldry::test::Serve();
  std::_Exit(0);  // The driver's threads still run, so its destructors must not.
}
