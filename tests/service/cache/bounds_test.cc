// The bounds on the memory that pending writes and reads take.

#include <gtest/gtest.h>

#include <future>

#include "service/cache/read_budget.h"
#include "service/cache/write_behind.h"
#include "tests/service/cache/fixtures.h"

namespace foldry::cache::test {
namespace {

Value Mebibytes(size_t count) { return std::make_shared<std::string>(count << 20, 'x'); }

// A queue whose writes hang until it is released.
class StalledQueueTest : public testing::Test {
 protected:
  void Release() { release_.set_value(); }

  std::promise<void> release_;
  const std::future<void> released_ = release_.get_future();
  size_t written_ = 0;
  WriteBehind queue_{[this](auto batch) {
                       released_.wait();
                       written_ += batch.size();
                     },
                     nullptr};
};

TEST_F(StalledQueueTest, HoldsNoMoreThanItsBytes) {
  const Value value = Mebibytes(10);
  int taken = 0;
  for (int i = 0; i < 100; ++i) taken += queue_.Push(KeyOf(i), value) ? 1 : 0;
  EXPECT_EQ(taken, 4);
  Release();
}

TEST_F(StalledQueueTest, TakesAValueOverItsBytesOnlyAlone) {
  EXPECT_TRUE(queue_.Push(KeyOf(0), Mebibytes(49)));
  EXPECT_FALSE(queue_.Push(KeyOf(1), ValueOf(1)));
  Release();
}

TEST_F(StalledQueueTest, NotesOfUseLeaveRoomForValues) {
  const Digest key = KeyOf(0);
  while (queue_.Push(key, nullptr)) {
  }
  EXPECT_TRUE(queue_.Push(KeyOf(1), Mebibytes(20)));
  EXPECT_TRUE(queue_.Push(KeyOf(2), Mebibytes(20)));
  Release();
}

TEST_F(StalledQueueTest, AWriterThatWaitsLosesNothing) {
  const Value value = Mebibytes(10);
  const std::future<void> writer = std::async(std::launch::async, [&] {
    for (int i = 0; i < 20; ++i) queue_.WaitAndPush(KeyOf(i), value);
  });
  EXPECT_TRUE(Eventually([&] { return queue_.Find(KeyOf(3)) != nullptr; }));
  EXPECT_EQ(queue_.Find(KeyOf(4)), nullptr);
  Release();
  writer.wait();
  queue_.Flush();
  EXPECT_EQ(written_, 20);
}

TEST(ReadBudgetTest, ASharePastItWaitsForAnotherToEnd) {
  ReadBudget budget;
  ReadBudget::Share late(budget);
  {
    ReadBudget::Share first(budget);
    ReadBudget::Share second(budget);
    EXPECT_TRUE(first.Take(ReadBudget::kBytes - 1, {}));
    EXPECT_TRUE(second.Take(1, {}));
    EXPECT_FALSE(late.Take(1, {}));
  }
  EXPECT_TRUE(late.Take(2 * ReadBudget::kBytes, {}));
}

}  // namespace
}  // namespace foldry::cache::test
