#include "service/jobs/budget.h"

#include <gtest/gtest.h>

#include <random>

#include "service/pool/allowance.h"

namespace foldry::jobs {
namespace {

constexpr uint64_t kMiB = uint64_t{1} << 20;
constexpr uint64_t kGiB = uint64_t{1} << 30;

TEST(BudgetTest, AnAmpleBudgetChangesNoSize) {
  const MemorySizes wanted{.memory_cache = 40 * kGiB};
  const MemorySizes sizes = PlanMemory(64 * kGiB, wanted, 16, {1, 2}).sizes;
  EXPECT_EQ(sizes.workers, 16);
  EXPECT_EQ(sizes.memory_cache, wanted.memory_cache);
  EXPECT_EQ(sizes.source_cache, wanted.source_cache);
  EXPECT_EQ(sizes.queue, wanted.queue);
  EXPECT_EQ(sizes.max_source, wanted.max_source);
  EXPECT_EQ(sizes.job, wanted.job);
}

TEST(BudgetTest, ASmallPodOnALargeMachineHasFewWorkers) {
  EXPECT_EQ(PlanMemory(2 * kGiB, {}, 64, {}).sizes.workers, 4);
  EXPECT_EQ(PlanMemory(2 * kGiB, {.workers = 8}, 64, {}).sizes.workers, 8);
}

TEST(BudgetTest, ThePartsStayWithinTheBudget) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 10'000; ++round) {
    const uint64_t budget = kGiB + random() % (kGiB << random() % 10);
    const auto size = [&] { return random() % (kMiB << random() % 40); };
    const MemoryPlan plan = PlanMemory(
        budget, {.memory_cache = size(), .queue = size(), .max_source = size(), .job = size()},
        1 + random() % 256, {random() % 2, random() % 3});
    const MemorySizes& sizes = plan.sizes;
    ASSERT_EQ(plan.total, budget);
    ASSERT_LE(sizes.memory_cache + sizes.source_cache + sizes.unsent + 2 * sizes.queue +
                  3 * sizes.max_source + plan.network + plan.pool,
              budget);
    ASSERT_GT(plan.network, sizes.max_source + kMessageSlack);

    pool::Allowance allowance(plan.pool, sizes.workers, sizes.job);
    ASSERT_GE(allowance.with_loan(), sizes.job);
    uint64_t most = sizes.workers * allowance.without_loan();
    while (allowance.TryBorrow()) most += allowance.with_loan() - allowance.without_loan();
    ASSERT_LE(most, plan.pool);
  }
}

}  // namespace
}  // namespace foldry::jobs
