#include "service/base/resources.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace foldry {
namespace {

// A machine's /proc and /sys, as far as they tell of control groups.
class ResourcesTest : public testing::Test {
 protected:
  ~ResourcesTest() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& text) const {
    const std::filesystem::path whole = root_ + path;
    std::filesystem::create_directories(whole.parent_path());
    std::ofstream(whole) << text;
  }

  const std::string root_ = testing::TempDir() + "resources-" + std::to_string(getpid());
  const uint32_t cores_ = AvailableCores(root_);
  const uint64_t memory_ = AvailableMemory(root_);
};

TEST_F(ResourcesTest, Version2TakesTheTightestParent) {
  Write("/proc/self/cgroup", "0::/pods/one:a/app\n");
  Write("/sys/fs/cgroup/pods/memory.max", "3000000\n");
  Write("/sys/fs/cgroup/pods/one:a/memory.max", "2000000\n");
  Write("/sys/fs/cgroup/pods/one:a/app/memory.max", "max\n");
  Write("/sys/fs/cgroup/pods/other/memory.max", "1000\n");
  Write("/sys/fs/cgroup/pods/one:a/app/cpu.max", "max 100000\n");
  EXPECT_EQ(AvailableMemory(root_), 2000000);
  EXPECT_EQ(AvailableCores(root_), cores_);

  Write("/sys/fs/cgroup/pods/cpu.max", "150000 100000\n");
  EXPECT_EQ(AvailableCores(root_), std::min(cores_, 2U));
  Write("/sys/fs/cgroup/pods/cpu.max", "25000 100000\n");
  EXPECT_EQ(AvailableCores(root_), 1);
}

TEST_F(ResourcesTest, Version1InAContainerHasItsGroupAtTheRoot) {
  Write("/proc/self/cgroup",
        "5:cpuset:/x\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n");
  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(AvailableMemory(root_), memory_);
  EXPECT_EQ(AvailableCores(root_), cores_);

  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(AvailableMemory(root_), 1048576);
  EXPECT_EQ(AvailableCores(root_), 1);
}

}  // namespace
}  // namespace foldry
