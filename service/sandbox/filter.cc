#include "service/sandbox/filter.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "absl/strings/str_split.h"

namespace foldry::sandbox {
namespace {

constexpr const char* kHarmlessCalls =
    "read readv pread64 lseek close fstat dup fadvise64 fsync "
    "brk mmap munmap mremap mprotect madvise "
    "futex sched_yield sched_getaffinity nanosleep clock_nanosleep restart_syscall "
    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack exit exit_group "
    "arch_prctl set_tid_address set_robust_list rseq "
    "getpid gettid getuid geteuid getgid getegid getrandom getrusage getrlimit sysinfo times "
    "clock_gettime clock_getres gettimeofday time";

// The C library falls back to an older call, whose arguments we can read.
constexpr const char* kNewerCalls = "clone3 openat2 faccessat2 statx";

class Filter {
 public:
  explicit Filter(uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {
    Add(SCMP_ACT_ALLOW, kHarmlessCalls);
    Add(SCMP_ACT_ERRNO(ENOSYS), kNewerCalls);
    Add(SCMP_ACT_ERRNO(EINVAL), "prctl");
    AllowIf("clone", {0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD});
    AllowIf("tgkill", {0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid())});
    AllowIf("prlimit64", {0, SCMP_CMP_EQ, 0});
    for (const scmp_datum_t command : {F_GETFD, F_SETFD, F_GETFL}) {
      AllowIf("fcntl", {1, SCMP_CMP_EQ, command});
    }
    for (const scmp_datum_t request : {TCGETS, TIOCGWINSZ, FIONREAD}) {
      AllowIf("ioctl", {1, SCMP_CMP_EQ, request});
    }
  }

  // `names` has spaces between them. One that this processor lacks is passed over.
  void Add(uint32_t action, const char* names) {
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      if (number >= 0)
        ok_ &= seccomp_rule_add_array(context_.get(), action, number, 0, nullptr) == 0;
    }
  }

  void AllowIf(const char* name, const scmp_arg_cmp& condition) {
    ok_ &= seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW,
                                  seccomp_syscall_resolve_name(name), 1, &condition) == 0;
  }

  bool Load() const { return ok_ && seccomp_load(context_.get()) == 0; }
  int Listener() const { return seccomp_notify_fd(context_.get()); }

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> context_;
  bool ok_ = true;
};

}  // namespace

UniqueFd FilterForSupervisor(int handover) {
  Filter filter(SCMP_ACT_NOTIFY);
  for (const char* name : {"write", "writev"})
    filter.AllowIf(name, {0, SCMP_CMP_GT, STDERR_FILENO});
  filter.AllowIf("sendmsg", {0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(handover)});
  return UniqueFd(filter.Load() ? filter.Listener() : -1);
}

bool FilterForLibrary() {
  Filter filter(SCMP_ACT_KILL_PROCESS);
  filter.Add(SCMP_ACT_ALLOW, "sendmsg recvmsg poll ppoll");
  // The C library looks for optional files, such as the number of processors.
  filter.Add(SCMP_ACT_ERRNO(ENOENT), "open openat");
  return filter.Load();
}

bool FilterForToolchain() {
  Filter filter(SCMP_ACT_ERRNO(EPERM));
  filter.Add(SCMP_ACT_ALLOW,
             "execve write writev pwrite64 ftruncate fallocate getcwd uname umask "
             "stat lstat newfstatat access faccessat readlink readlinkat");
  // Landlock's first version lets a file be emptied as it is opened for reading.
  filter.AllowIf("openat", {2, SCMP_CMP_MASKED_EQ, O_TRUNC, 0});
  for (const scmp_datum_t mode : {O_WRONLY, O_RDWR}) {
    filter.AllowIf("openat", {2, SCMP_CMP_MASKED_EQ, O_ACCMODE, mode});
  }
  return filter.Load();
}

void LimitFiles() {
  const rlimit no_core{};
  const rlimit file_size{uint64_t{1} << 30, uint64_t{1} << 30};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &file_size);
}

std::string SystemCallName(int number) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), std::free);
  return name == nullptr ? "" : name.get();
}

}  // namespace foldry::sandbox
