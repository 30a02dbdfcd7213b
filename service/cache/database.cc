#include "service/cache/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"

namespace foldry::cache {
namespace {

// Another format will take another name, so that releases can share a folder.
constexpr const char* kFileName = "cache-v1.sqlite";
constexpr int64_t kFileFormat = 1;
constexpr uint64_t kPageBytes = 4096;
// Readers wait while a step commits, so steps are small.
constexpr uint64_t kShrinkEntries = 1000;
constexpr uint64_t kShrinkBytes = uint64_t{8} << 20;

// A rollback journal, and not a write-ahead log: it writes each value once, and maps no file, so a
// truncated file cannot raise SIGBUS. Nothing is synced: a power cut may cost the cache, and the
// checksums keep it from costing more. The journal stays, so a full disk has room to evict.
constexpr const char* kSettings = R"(
  PRAGMA synchronous = OFF;
  PRAGMA journal_mode = PERSIST;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA secure_delete = OFF;
  PRAGMA cache_spill = 4096;
  PRAGMA cell_size_check = ON;
  PRAGMA temp_store = MEMORY;
)";

// `used` rises with each use. Values lie apart, so that a use moves a few bytes. Sizes come from
// the file's header and the count from `totals`, so that nothing ever scans a table.
constexpr const char* kSchema = R"(
  PRAGMA page_size = 4096;
  PRAGMA auto_vacuum = INCREMENTAL;
  BEGIN IMMEDIATE;
  CREATE TABLE IF NOT EXISTS entries (
    used INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, value INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS sealed_values (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS totals (id INTEGER PRIMARY KEY, entries INTEGER NOT NULL);
  INSERT OR IGNORE INTO totals VALUES (1, 0);
  PRAGMA user_version = 1;
  COMMIT;
)";

constexpr const char* kDeleteValue = "DELETE FROM sealed_values WHERE id = ?";
constexpr const char* kDeleteEntry = "DELETE FROM entries WHERE used = ?";
constexpr const char* kAddToCount = "UPDATE totals SET entries = entries + ?";

}  // namespace

// One run of a prepared statement. What is bound must outlive it.
class Database::Query {
 public:
  template <typename... Parameters>
  Query(Database& database, const char* sql, const Parameters&... parameters)
      : database_(database) {
    if (!database.error_.ok()) return;
    auto& prepared = database.statements_[sql];
    if (prepared == nullptr) {
      database.Check(sqlite3_prepare_v2(database.connection_.get(), sql, -1, &statement_, nullptr));
      prepared.reset(statement_);
    }
    statement_ = prepared.get();
    if (statement_ != nullptr) (Bind(parameters), ...);
  }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() { sqlite3_reset(statement_); }

  // Whether there is a row.
  bool Step() {
    if (!database_.error_.ok()) return false;
    errno = 0;
    const int code = sqlite3_step(statement_);
    database_.Check(code);
    return code == SQLITE_ROW;
  }

  int64_t Integer(int column) const { return sqlite3_column_int64(statement_, column); }

  std::string Bytes(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    if (bytes == nullptr) return {};
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  void Bind(int64_t number) { database_.Check(sqlite3_bind_int64(statement_, ++bound_, number)); }
  void Bind(absl::string_view bytes) {
    database_.Check(
        sqlite3_bind_blob64(statement_, ++bound_, bytes.data(), bytes.size(), SQLITE_STATIC));
  }

  Database& database_;
  sqlite3_stmt* statement_ = nullptr;
  int bound_ = 0;
};

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string directory, std::chrono::milliseconds patience)
    : directory_(std::move(directory)),
      path_(absl::StrCat(directory_, "/", kFileName)),
      lock_wait_(path_, patience) {}

Database::~Database() = default;

template <typename Body>
absl::Status Database::Transact(const char* begin, Body body) {
  error_ = absl::OkStatus();
  if (connection_ == nullptr || HasMoved()) Connect();
  Query(*this, begin).Step();
  if (error_.ok()) body();
  Query(*this, "COMMIT").Step();
  if (!error_.ok() && connection_ != nullptr) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    // Discard needs the connection, to tell which file was the damaged one.
    if (!absl::IsDataLoss(error_)) Disconnect();
  }
  return error_;
}

absl::StatusOr<std::vector<std::string>> Database::Read(absl::Span<const Digest> keys,
                                                        uint64_t room) {
  // SQLite knows a blob's length without reading it.
  constexpr const char* kFindIfItFits = R"(
    SELECT length(bytes), CASE WHEN length(bytes) <= ? THEN bytes END
    FROM entries JOIN sealed_values ON id = value WHERE key = ?)";
  std::vector<std::string> values;
  FOLDRY_RETURN_IF_ERROR(Transact("BEGIN", [&] {
    for (const Digest& key : keys) {
      Query query(*this, kFindIfItFits, static_cast<int64_t>(room), AsBytes(key));
      const uint64_t size = query.Step() ? query.Integer(0) : 0;
      if (size > room) return;
      room -= size;
      values.push_back(size == 0 ? "" : query.Bytes(1));
    }
  }));
  return values;
}

absl::StatusOr<Database::Usage> Database::Measure() {
  Usage usage;
  FOLDRY_RETURN_IF_ERROR(Transact("BEGIN", [&] {
    usage.entries = std::max<int64_t>(Number("SELECT entries FROM totals"), 0);
    usage.bytes = UsedBytes();
    usage.file_bytes = Number("PRAGMA page_count") * kPageBytes;
  }));
  return usage;
}

absl::StatusOr<uint64_t> Database::Write(absl::Span<const Row> rows, uint64_t capacity) {
  uint64_t evicted = 0;
  FOLDRY_RETURN_IF_ERROR(Transact("BEGIN IMMEDIATE", [&] {
    const uint64_t ceiling = std::max(capacity, UsedBytes());
    int64_t added = 0;
    for (const Row& row : rows) {
      int64_t value = 0;
      if (Query old(*this, "SELECT used, value FROM entries WHERE key = ?", AsBytes(row.key));
          old.Step()) {
        value = old.Integer(1);
        Delete(kDeleteEntry, old.Integer(0));
        --added;
      }
      if (!row.sealed.empty()) {
        if (value != 0) Delete(kDeleteValue, value);
        Query(*this, "INSERT INTO sealed_values (bytes) VALUES (?)", row.sealed).Step();
        value = sqlite3_last_insert_rowid(connection_.get());
      }
      // Otherwise it was evicted between its use and now.
      if (value != 0) {
        Query(*this, "INSERT INTO entries (key, value) VALUES (?, ?)", AsBytes(row.key), value)
            .Step();
        ++added;
      }
    }
    ReadBack(rows);
    if (added != 0) Query(*this, kAddToCount, added).Step();
    evicted = EvictDownTo(ceiling, std::numeric_limits<uint64_t>::max());
  }));
  lock_wait_.NoteProgress();
  return evicted;
}

absl::StatusOr<uint64_t> Database::Shrink(uint64_t capacity) {
  uint64_t evicted = 0;
  FOLDRY_RETURN_IF_ERROR(Transact("BEGIN IMMEDIATE", [&] {
    const uint64_t used = UsedBytes();
    evicted = EvictDownTo(std::max(capacity, used - std::min(used, kShrinkBytes)), kShrinkEntries);
    // Before the end, this would move pages that are about to be freed.
    if (evicted == 0) Execute("PRAGMA incremental_vacuum(2048)");
  }));
  return evicted;
}

absl::StatusOr<uint64_t> Database::MakeRoom(uint64_t bytes) {
  uint64_t evicted = 0;
  FOLDRY_RETURN_IF_ERROR(Transact("BEGIN IMMEDIATE", [&] {
    const uint64_t used = UsedBytes();
    evicted = EvictDownTo(used - std::min(used, bytes), kShrinkEntries);
  }));
  return evicted;
}

void Database::Discard() {
  // Two processes that find the same damage must not delete each other's replacement.
  const int folder = open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    if (flock(folder, LOCK_EX | LOCK_NB) == 0 && connection_ != nullptr && !HasMoved()) {
      Remove(directory_).IgnoreError();
    }
    close(folder);
  }
  Disconnect();
}

absl::Status Database::Remove(const std::string& directory) {
  for (const char* suffix : {LockWait::kMarkSuffix, "-journal", ""}) {
    const std::string path = absl::StrCat(directory, "/", kFileName, suffix);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) {
      return Invalid("cannot remove ", path, ": ", std::generic_category().message(errno));
    }
  }
  return absl::OkStatus();
}

void Database::Connect() {
  Disconnect();
  std::error_code reported_by_sqlite;
  std::filesystem::create_directories(directory_, reported_by_sqlite);
  // SQLite would make the file 0644 at most, whatever the umask allows, and gives its journal the
  // file's mode. Unlike open and close, mknod cannot drop a lock that this process holds.
  mknod(path_.c_str(), S_IFREG | 0666, 0);
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(path_.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  Check(code);
  if (!error_.ok()) return;
  sqlite3_busy_handler(
      connection,
      [](void* wait, int attempt) { return static_cast<LockWait*>(wait)->Pause(attempt) ? 1 : 0; },
      &lock_wait_);
  Execute(kSettings);
  const int64_t format = Number("PRAGMA user_version");
  if (format == 0) {
    Execute(kSchema);
  } else if (format != kFileFormat) {
    error_.Update(absl::DataLossError("its header names another format"));
  }
}

void Database::Disconnect() {
  statements_.clear();
  connection_.reset();
}

// Another process may have replaced the file, or the operator emptied the folder.
bool Database::HasMoved() const {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::Check(int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || !error_.ok()) return;
  const char* message = sqlite3_errmsg(connection_.get());
  switch (code) {
    // Our statements are fixed, so the last three also mean that the file is not what we wrote.
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
      error_ = absl::DataLossError(message);
      break;
    case SQLITE_BUSY:
      error_ = absl::UnavailableError(lock_wait_.cause());
      break;
    case SQLITE_FULL:
      // If no system call failed, it was a damaged page number that lay past the end.
      error_ = errno == 0 ? absl::DataLossError("it points past its end")
                          : absl::ResourceExhaustedError(message);
      break;
    case SQLITE_READONLY:
      // With a file that we may write, the cause is a header that claims a format from the future.
      error_ = sqlite3_extended_errcode(connection_.get()) == SQLITE_READONLY &&
                       access(path_.c_str(), W_OK) == 0
                   ? absl::DataLossError(message)
                   : absl::UnavailableError(message);
      break;
    default:
      error_ = absl::UnavailableError(message);
  }
}

void Database::Execute(const char* script) {
  if (error_.ok()) Check(sqlite3_exec(connection_.get(), script, nullptr, nullptr, nullptr));
}

int64_t Database::Number(const char* sql) {
  Query query(*this, sql);
  return query.Step() ? query.Integer(0) : 0;
}

std::string Database::Find(const Digest& key) {
  Query query(*this, "SELECT bytes FROM entries JOIN sealed_values ON id = value WHERE key = ?",
              AsBytes(key));
  return query.Step() ? query.Bytes(0) : "";
}

// A damaged tree can take rows and never give them back, so that their keys would miss for good.
void Database::ReadBack(absl::Span<const Row> rows) {
  absl::flat_hash_set<Digest> seen;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (!row->sealed.empty() && seen.insert(row->key).second && Find(row->key) != row->sealed) {
      error_.Update(absl::DataLossError("it does not return what was written"));
    }
  }
}

// SQLite does not notice rows that damage has put out of order: it just cannot find them.
void Database::Delete(const char* sql, int64_t row) {
  Query(*this, sql, row).Step();
  if (sqlite3_changes(connection_.get()) != 1) {
    error_.Update(absl::DataLossError("its rows are out of order"));
  }
}

uint64_t Database::UsedBytes() {
  const int64_t pages = Number("PRAGMA page_count") - Number("PRAGMA freelist_count");
  return std::max<int64_t>(pages, 0) * kPageBytes;
}

uint64_t Database::EvictDownTo(uint64_t bytes, uint64_t most_entries) {
  uint64_t evicted = 0;
  for (; evicted < most_entries && UsedBytes() > bytes; ++evicted) {
    Query oldest(*this, "SELECT used, value FROM entries ORDER BY used LIMIT 1");
    if (!oldest.Step()) break;
    Delete(kDeleteValue, oldest.Integer(1));
    Delete(kDeleteEntry, oldest.Integer(0));
  }
  if (evicted != 0) Query(*this, kAddToCount, -static_cast<int64_t>(evicted)).Step();
  return evicted;
}

}  // namespace foldry::cache
