#include "tests/fuzz/spirv_validator.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/fuzz/validator_request.h"

namespace foldry::test {
namespace {

struct Environments {
  Environment universal;
  Environment vulkan;
};

// By the minor version of SPIR-V.
constexpr std::array<Environments, 7> kEnvironments = {{
    {{"spv1.0", SPV_ENV_UNIVERSAL_1_0}, {"vulkan1.0", SPV_ENV_VULKAN_1_0}},
    {{"spv1.1", SPV_ENV_UNIVERSAL_1_1}, {"vulkan1.1", SPV_ENV_VULKAN_1_1}},
    {{"spv1.2", SPV_ENV_UNIVERSAL_1_2}, {"vulkan1.1", SPV_ENV_VULKAN_1_1}},
    {{"spv1.3", SPV_ENV_UNIVERSAL_1_3}, {"vulkan1.1", SPV_ENV_VULKAN_1_1}},
    {{"spv1.4", SPV_ENV_UNIVERSAL_1_4}, {"vulkan1.1spv1.4", SPV_ENV_VULKAN_1_1_SPIRV_1_4}},
    {{"spv1.5", SPV_ENV_UNIVERSAL_1_5}, {"vulkan1.2", SPV_ENV_VULKAN_1_2}},
    {{"spv1.6", SPV_ENV_UNIVERSAL_1_6}, {"vulkan1.3", SPV_ENV_VULKAN_1_3}},
}};

Environment WithScalarLayout(Environment environment) {
  environment.scalar_layout = true;
  return environment;
}

// Null unless the module starts with a version that there is.
const Environments* EnvironmentsFor(absl::string_view module) {
  std::array<uint32_t, 2> start{};
  if (module.size() < sizeof start || module.size() % 4 != 0) return nullptr;
  std::memcpy(start.data(), module.data(), sizeof start);
  const uint32_t minor = (start[1] - 0x10000) >> 8;
  return minor < kEnvironments.size() ? &kEnvironments[minor] : nullptr;
}

// The server ends by itself when this process does, since its input then closes.
class ValidatorProcess {
 public:
  std::optional<std::string> Ask(const ValidatorRequest& request, absl::string_view module) {
    if (socket_ < 0) Start();
    uint32_t size = 0;
    if (Send(&request, sizeof request) && Send(module.data(), module.size()) &&
        Receive(&size, sizeof size)) {
      std::string violation(size, '\0');
      has_answered_ = true;
      if (Receive(violation.data(), size)) return violation;
    }
    // Otherwise a validator that cannot start would pass every input.
    if (!has_answered_) Die();
    close(socket_);
    socket_ = -1;
    waitpid(process_, nullptr, 0);
    return std::nullopt;
  }

 private:
  [[noreturn]] static void Die() {
    std::fprintf(stderr, "%s does not run\n", FOLDRY_VALIDATOR_SERVER);
    std::abort();
  }

  void Start() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) Die();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::string program = FOLDRY_VALIDATOR_SERVER;
    const std::array<char*, 2> arguments = {program.data(), nullptr};
    if (posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(), environ) != 0)
      Die();
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
  }

  // libFuzzer's timer interrupts system calls.
  template <typename Transfer>
  static bool TransferAll(size_t size, Transfer transfer) {
    for (size_t done = 0; done < size;) {
      const ssize_t count = transfer(done);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return false;
      done += count;
    }
    return true;
  }

  bool Send(const void* data, size_t size) const {
    return TransferAll(size, [&](size_t done) {
      return send(socket_, static_cast<const char*>(data) + done, size - done, MSG_NOSIGNAL);
    });
  }

  bool Receive(void* data, size_t size) const {
    return TransferAll(size, [&](size_t done) {
      return recv(socket_, static_cast<char*>(data) + done, size - done, 0);
    });
  }

  int socket_ = -1;
  pid_t process_ = 0;
  bool has_answered_ = false;
};

bool Accepts(const Environment& environment, absl::string_view module) {
  const std::optional<std::string> violation = FirstViolation(module, environment);
  return violation && violation->empty();
}

}  // namespace

std::optional<std::string> FirstViolation(absl::string_view module,
                                          const Environment& environment) {
  static ValidatorProcess validator;
  return validator.Ask({environment.target, environment.scalar_layout ? 1U : 0U,
                        static_cast<uint32_t>(module.size() / 4)},
                       module);
}

bool IsValid(absl::string_view module) {
  const Environments* environments = EnvironmentsFor(module);
  return environments != nullptr && Accepts(WithScalarLayout(environments->universal), module);
}

std::optional<Environment> StrictestEnvironment(absl::string_view module) {
  // The others only add rules, so an invalid input needs one look.
  if (!IsValid(module)) return std::nullopt;
  const Environments& environments = *EnvironmentsFor(module);
  for (const Environment& stricter : {environments.vulkan, WithScalarLayout(environments.vulkan),
                                      Environment{"opencl2.2", SPV_ENV_OPENCL_2_2}}) {
    if (Accepts(stricter, module)) return stricter;
  }
  return WithScalarLayout(environments.universal);
}

}  // namespace foldry::test
