#include "service/sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "service/base/files.h"

namespace foldry::sandbox {

absl::Status CheckKernel() {
  const auto lacks = [](const char* feature) {
    return absl::FailedPreconditionError(
        absl::StrCat("the kernel offers no ", feature, " (", ErrnoText(), ")"));
  };
  if (syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) < 1) {
    return lacks("Landlock");
  }
  const uint32_t action = SECCOMP_RET_USER_NOTIF;
  if (syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) != 0) return lacks("seccomp");
  return absl::OkStatus();
}

bool KeepOnly(absl::Span<const std::string> files) {
  // Every right of Landlock's first version. The system calls that later ones added rights for are
  // not among those that the seccomp filter allows.
  const landlock_ruleset_attr handled{.handled_access_fs = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
  const UniqueFd rules(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules.valid()) return false;
  for (const std::string& path : files) {
    const UniqueFd file(open(path.c_str(), O_PATH | O_CLOEXEC));
    const landlock_path_beneath_attr rule{
        .allowed_access = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE,
        .parent_fd = file.get()};
    // A file that has gone needs no rule.
    if (file.valid())
      syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

}  // namespace foldry::sandbox
