// The fixed parts of generated C that spread a launch over threads.
#pragma once

#include "absl/strings/string_view.h"

namespace foldry::graph::c_runtime {

inline constexpr absl::string_view kParallelFor =
    R"c(/* The same types as Halide's halide_task_t and halide_do_par_for_t. */
typedef int (*fy_task)(void* context, int number, uint8_t* closure);
typedef int (*fy_parallel_for)(void* context, fy_task task, int min, int size, uint8_t* closure);

)c";

inline constexpr absl::string_view kLaunch =
    R"c(/* Some of a launch's workgroups. The axes are in the order of their loops, innermost first. */
struct fy_box { int32_t first[3], end[3]; };

struct fy_launch {
  int (*run)(const void* inputs, struct fy_box box);
  const void* inputs;
  double work; /* roughly, a workgroup's instructions */
  int32_t count[3], grain[3], pieces[3];
};

static int fy_run_piece(void* context, int number, uint8_t* closure) {
  const struct fy_launch* launch = (void*)closure;
  struct fy_box box;
  (void)context;
  for (int d = 0; d < 3; number /= launch->pieces[d++]) {
    int64_t grain = launch->grain[d], grains = launch->count[d] / grain;
    int64_t pieces = launch->pieces[d], piece = number % pieces;
    box.first[d] = (int32_t)(grains * piece / pieces * grain);
    box.end[d] = piece + 1 < pieces ? (int32_t)(grains * (piece + 1) / pieces * grain) : launch->count[d];
  }
  return launch->run(launch->inputs, box);
}

/* Cuts the launch, from its outermost axis in, into tasks that are each worth waking a thread for. */
static int fy_run_launch(fy_parallel_for parallel_for, void* context, struct fy_launch launch) {
  for (int d = 0; d < 3; ++d) {
    if (launch.count[d] < 1) return 0;
    launch.work *= launch.count[d];
  }
  int32_t most = !parallel_for ? 1 : launch.work < 128 * 1e5 ? (int32_t)(launch.work / 1e5) : 128;
  int tasks = 1;
  for (int d = 2; d >= 0; --d) {
    int32_t grains = launch.count[d] / launch.grain[d], pieces = grains < most ? grains : most;
    launch.pieces[d] = pieces > 1 ? pieces : 1;
    tasks *= launch.pieces[d];
    most /= launch.pieces[d];
  }
  if (tasks == 1) return fy_run_piece(context, 0, (uint8_t*)&launch);
  return parallel_for(context, fy_run_piece, 0, tasks, (uint8_t*)&launch);
}

)c";

inline constexpr absl::string_view kThreadPool =
    R"c(/* Define it, in one of a program's generated files, for a parallel-for on POSIX threads. */
#ifdef FOLDRY_THREAD_POOL
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

struct fy_pool {
  atomic_bool is_busy;
  long process; /* that started the workers, which a fork leaves behind */
  int wanted, started;
  pthread_mutex_t mutex; /* guards all that follows */
  pthread_cond_t has_tasks, is_done;
  fy_task task;
  uint8_t* closure;
  int next, end, running, status, ends;
  pthread_t workers[];
};

/* Tasks start in order and none starts after a failure, so the earliest failure is the result. */
static void fy_pool_drain(struct fy_pool* pool) {
  while (pool->next < pool->end) {
    int number = pool->next++;
    ++pool->running;
    pthread_mutex_unlock(&pool->mutex);
    int status = pool->task(pool, number, pool->closure);
    pthread_mutex_lock(&pool->mutex);
    --pool->running;
    if (status != 0 && number < pool->end) pool->status = status, pool->end = number;
  }
}

static void* fy_pool_work(void* context) {
  struct fy_pool* pool = context;
  pthread_mutex_lock(&pool->mutex);
  while (!pool->ends) {
    fy_pool_drain(pool);
    if (pool->running == 0) pthread_cond_signal(&pool->is_done);
    pthread_cond_wait(&pool->has_tasks, &pool->mutex);
  }
  pthread_mutex_unlock(&pool->mutex);
  return NULL;
}

/* The caller is one of the threads. The others start with the first loop. Null means no memory. */
void* fy_pool_create(int threads) {
  int wanted = threads > 1 ? threads - 1 : 0;
  struct fy_pool* pool = calloc(1, sizeof *pool + (size_t)wanted * sizeof(pthread_t));
  if (pool) pool->wanted = wanted;
  return pool;
}

int fy_pool_for(void* context, fy_task task, int min, int size, uint8_t* closure) {
  struct fy_pool* pool = context;
  int status = 0;
  if (atomic_exchange(&pool->is_busy, 1)) { /* another caller has the workers */
    for (int i = 0; i < size && status == 0; ++i) status = task(pool, min + i, closure);
    return status;
  }
  if (pool->process != getpid()) {
    pool->process = getpid();
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_tasks, NULL);
    pthread_cond_init(&pool->is_done, NULL);
    for (pool->started = 0; pool->started < pool->wanted; ++pool->started) {
      if (pthread_create(&pool->workers[pool->started], NULL, fy_pool_work, pool) != 0) break;
    }
  }
  pthread_mutex_lock(&pool->mutex);
  pool->task = task, pool->closure = closure, pool->status = 0;
  pool->next = min, pool->end = min + size;
  for (int i = 1; i < size && i <= pool->started; ++i) pthread_cond_signal(&pool->has_tasks);
  fy_pool_drain(pool);
  while (pool->running > 0) pthread_cond_wait(&pool->is_done, &pool->mutex);
  status = pool->status;
  pthread_mutex_unlock(&pool->mutex);
  atomic_store(&pool->is_busy, 0);
  return status;
}

void fy_pool_destroy(void* context) {
  struct fy_pool* pool = context;
  if (pool && pool->process == getpid()) {
    pthread_mutex_lock(&pool->mutex);
    pool->ends = 1;
    pthread_cond_broadcast(&pool->has_tasks);
    pthread_mutex_unlock(&pool->mutex);
    for (int i = 0; i < pool->started; ++i) pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->is_done);
    pthread_cond_destroy(&pool->has_tasks);
    pthread_mutex_destroy(&pool->mutex);
  }
  free(pool);
}
#endif

)c";

}  // namespace foldry::graph::c_runtime
