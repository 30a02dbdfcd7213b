#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "service/base/json.h"
#include "service/builds/cache_warnings.h"
#include "service/builds/journal.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/local_cache.h"
#include "service/client/client.h"

namespace foldry::cli {
namespace {

std::string TierTable(const v1::GetStatsResponse& stats) {
  Table table("Caches",
              {"tier", "hit rate", "hits", "misses", "errors", "entries", "size", "quota"});
  for (const v1::TierStats& tier : stats.tiers()) {
    const auto lookups = static_cast<double>(tier.hits() + tier.misses());
    const bool is_sized = tier.tier() != v1::TIER_SHARED;
    table.Add({EnumWord(v1::Tier_Name(tier.tier()), "TIER_"),
               lookups == 0
                   ? "-"
                   : absl::StrFormat("%.1f%%", 100 * static_cast<double>(tier.hits()) / lookups),
               absl::StrCat(tier.hits()), absl::StrCat(tier.misses()), absl::StrCat(tier.errors()),
               is_sized ? absl::StrCat(tier.entries()) : "-",
               is_sized ? FormatBytes(tier.size_bytes()) : "-",
               is_sized ? FormatBytes(tier.capacity_bytes()) : "-"});
  }
  return table.ToString();
}

std::string DescribeReplica(const std::string& address, const v1::GetStatsResponse& stats) {
  return WithoutControls(absl::StrFormat(
             "%s\n"
             "  version     %s, build %s, up %.0f s\n"
             "  workers     %d, %d busy, %d jobs queued\n"
             "  jobs        %d, %d compiled, %d failed\n"
             "  uploaded    %s\n"
             "  time saved  %.3f s\n"
             "  verified    %d hits, %d mismatches\n",
             address, stats.version(), stats.build_id().substr(0, 12), stats.uptime_seconds(),
             stats.workers(), stats.busy_workers(), stats.queued_jobs(), stats.jobs(),
             stats.compiles(), stats.failed_jobs(), FormatBytes(stats.received_source_bytes()),
             stats.saved_seconds(), stats.verified_hits(), stats.mismatches())) +
         TierTable(stats);
}

std::string DescribeBuilds(const v1::BuildStats& stats) {
  std::vector<std::pair<uint64_t, std::string>> reasons;
  uint64_t passed = 0;
  for (const auto& reason : stats.pass_throughs()) {
    reasons.emplace_back(reason.second, reason.first);
    passed += reason.second;
  }
  std::sort(reasons.rbegin(), reasons.rend());
  const auto commands =
      static_cast<double>(stats.hits() + stats.misses() + passed + stats.errors());
  std::string text = absl::StrFormat(
      "Commands of this user's builds\n"
      "  hits           %d (%.1f%%)\n"
      "  misses         %d\n"
      "  pass-throughs  %d\n",
      stats.hits(), 100 * static_cast<double>(stats.hits()) / std::max(commands, 1.0),
      stats.misses(), passed);
  for (const auto& reason : reasons)
    absl::StrAppendFormat(&text, "    %-12d %s\n", reason.first, reason.second);
  absl::StrAppendFormat(&text,
                        "  fallbacks      %d\n"
                        "  errors         %d\n"
                        "  time saved     %.3f s\n",
                        stats.fallbacks(), stats.errors(), stats.saved_seconds());
  return WithoutControls(text);
}

std::string DescribeLocalCache(const std::string& folder, const v1::GetStatsResponse& stats) {
  std::string text;
  for (const v1::TierStats& tier : stats.tiers()) {
    if (tier.tier() != v1::TIER_DISK) continue;
    absl::StrAppendFormat(&text, "The cache in %s has %d entries, in %s of its %s.\n", folder,
                          tier.entries(), FormatBytes(tier.size_bytes()),
                          FormatBytes(tier.capacity_bytes()));
  }
  return WithoutControls(text);
}

class StatsCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", json_, "Print one GetStatsResponse a replica, as a line of JSON");
    flags.Switch("--zero", zero_, "Afterwards, set the counts of this user's builds to zero");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    FOLDRY_ASSIGN_OR_RETURN(const builds::Settings settings, client_.Settings());
    const client::Options& options = settings.options;
    const std::string folder = Environment::Own().Absolute(options.local.cache_dir);
    FlushDaemon(folder);
    const builds::Journal journal(folder);
    const v1::BuildStats counts = journal.Stats();
    PrintCacheWarnings(folder);
    if (zero_) {
      FOLDRY_RETURN_IF_ERROR(journal.Zero());
      builds::CacheWarnings(folder).Clear();
    }

    FOLDRY_ASSIGN_OR_RETURN(auto replicas, client::Client(options).Stats());
    if (options.remote.server.empty()) {
      FOLDRY_ASSIGN_OR_RETURN(v1::GetStatsResponse stats, std::move(replicas[0].stats));
      *stats.mutable_builds() = counts;
      Print(json_ ? ToJson(stats, JsonStyle::kOneLine)
                  : DescribeBuilds(counts) + DescribeLocalCache(options.local.cache_dir, stats));
      return 0;
    }
    const bool has_built =
        counts.hits() + counts.misses() + counts.errors() + counts.pass_throughs().size() > 0;
    if (has_built && !json_) Print(DescribeBuilds(counts) + "\n");
    size_t answers = 0;
    for (const client::ReplicaStats& replica : replicas) {
      if (!replica.stats.ok()) continue;
      if (answers++ > 0 && !json_) Print("\n");
      Print(json_ ? ToJson(*replica.stats, JsonStyle::kOneLine)
                  : DescribeReplica(replica.address, *replica.stats));
    }
    // A name often has an address on which nothing listens, as localhost has for IPv6.
    for (const client::ReplicaStats& replica : replicas) {
      if (replica.stats.ok()) continue;
      PrintMessage(answers > 0 ? "warning" : "error",
                   absl::StrCat(replica.address, ": ", replica.stats.status().message()));
    }
    return answers > 0 ? 0 : kFailure;
  }

 private:
  ClientFlags client_;
  bool json_ = false;
  bool zero_ = false;
};

}  // namespace

std::unique_ptr<Command> NewStatsCommand() { return std::make_unique<StatsCommand>(); }

}  // namespace foldry::cli
