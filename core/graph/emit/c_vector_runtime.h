// The fixed parts of generated C that has vectors.
#pragma once

#include "absl/strings/string_view.h"

namespace foldry::graph::c_runtime {

inline constexpr absl::string_view kVectors =
    R"c(/* Define it as 0 for plain C11, which is also what compilers without vector types get. */
#ifndef FOLDRY_VECTORS
#define FOLDRY_VECTORS 1
#endif
#if FOLDRY_VECTORS && defined(__has_builtin)
#if __has_builtin(__builtin_convertvector) && __has_builtin(__builtin_shufflevector)
#ifdef __AVX2__
#define FY_LANES 8
#else
#define FY_LANES 4
#endif
#endif
#endif

#ifdef FY_LANES
#define FY_PACKED(...) __VA_ARGS__
#define FY_TYPE(lane, name, lanes) \
  typedef lane name __attribute__((vector_size(lanes * sizeof(lane)))); \
  typedef lane name##_memory __attribute__((vector_size(lanes * sizeof(lane)), aligned(1), may_alias));
#define FY_TYPES(x, n) \
  FY_TYPE(int8_t, fy_i8##x, n) FY_TYPE(uint8_t, fy_u8##x, n) \
  FY_TYPE(int16_t, fy_i16##x, n) FY_TYPE(uint16_t, fy_u16##x, n) \
  FY_TYPE(int32_t, fy_i32##x, n) FY_TYPE(uint32_t, fy_u32##x, n) FY_TYPE(float, fy_f32##x, n) \
  FY_TYPE(int64_t, fy_i64##x, n) FY_TYPE(uint64_t, fy_u64##x, n) FY_TYPE(double, fy_f64##x, n)
FY_TYPES(v, FY_LANES) FY_TYPES(x2, 2) FY_TYPES(x4, 4) FY_TYPES(x8, 8)

/* A list of the expression's values for each lane l. */
#define FY_AT(lane, x) __extension__({ enum { l = lane }; x; })
#define FY_EACH2(x) FY_AT(0, x), FY_AT(1, x)
#define FY_EACH4(x) FY_EACH2(x), FY_AT(2, x), FY_AT(3, x)
#define FY_EACH8(x) FY_EACH4(x), FY_AT(4, x), FY_AT(5, x), FY_AT(6, x), FY_AT(7, x)
#define FY_SELECT(type, bits, mask, a, b) __extension__({ \
  const bits chosen = __builtin_convertvector(mask, bits); \
  (type)(((bits)(a) & chosen) | ((bits)(b) & ~chosen)); })
#else
#define FY_PACKED(...)
#endif

)c";

inline constexpr absl::string_view kLanes = R"c(#ifdef FY_LANES
#if FY_LANES == 8
#define FY_EACH FY_EACH8
#define FY_SPLAT(type, x) (type){x, x, x, x, x, x, x, x}
#define FY_COUNTING(type) (type){0, 1, 2, 3, 4, 5, 6, 7}
#define FY_SIGNS(mask) __builtin_ia32_movmskps256((fy_f32v)(mask))
#define FY_SHUFFLE(x, y, a, b, c, d) __builtin_shufflevector(x, y, a, b, c + 8, d + 8, a + 4, b + 4, c + 12, d + 12)
#else
#define FY_EACH FY_EACH4
#define FY_SPLAT(type, x) (type){x, x, x, x}
#define FY_COUNTING(type) (type){0, 1, 2, 3}
#ifdef __SSE__
#define FY_SIGNS(mask) __builtin_ia32_movmskps((fy_f32v)(mask))
#else
#define FY_SIGNS(mask) (((mask)[0] & 1) | ((mask)[1] & 2) | ((mask)[2] & 4) | ((mask)[3] & 8))
#endif
#define FY_SHUFFLE(x, y, a, b, c, d) __builtin_shufflevector(x, y, a, b, c + 4, d + 4)
#endif
#define FY_RAMP(type, bits, x, step) ((type)((bits)FY_SPLAT(type, x) + FY_COUNTING(bits) * step))
#define FY_ANY(mask) (FY_SIGNS(mask) != 0)
#define FY_ALL(mask) (FY_SIGNS(mask) == (1 << FY_LANES) - 1)
#define FY_LIKELY(x) __builtin_expect(!!(x), 1)
#define FY_PREFETCH(element, writes) __builtin_prefetch((const void*)((uintptr_t)&(element) + 1024), writes)
#ifdef __clang__
#define FY_UNROLL
#else
#define FY_UNROLL _Pragma("GCC unroll 8")
#endif
#define FY_INLINE static inline __attribute__((always_inline, unused))

/* At how many of `count` elements a vector can start, if its lanes are `step` apart. */
FY_INLINE uint64_t fy_starts(uint64_t count, uint64_t step) {
  const uint64_t reach = step * (FY_LANES - 1);
  return count > reach ? count - reach : 0;
}

/* Each lane has a row of four 32-bit elements in memory, `step` elements after the last lane's.
   As vectors they are four columns. With 8 lanes, each half of a vector is transposed by itself. */
FY_INLINE void fy_transpose(fy_f32v* v) {
  const fy_f32v a = FY_SHUFFLE(v[0], v[1], 0, 1, 0, 1), b = FY_SHUFFLE(v[0], v[1], 2, 3, 2, 3);
  const fy_f32v c = FY_SHUFFLE(v[2], v[3], 0, 1, 0, 1), d = FY_SHUFFLE(v[2], v[3], 2, 3, 2, 3);
  v[0] = FY_SHUFFLE(a, c, 0, 2, 0, 2), v[1] = FY_SHUFFLE(a, c, 1, 3, 1, 3);
  v[2] = FY_SHUFFLE(b, d, 0, 2, 0, 2), v[3] = FY_SHUFFLE(b, d, 1, 3, 1, 3);
}
#define FY_ROW(qualifier, l) (*(qualifier fy_f32x4_memory*)((qualifier char*)rows + 4 * step * (l)))
#if FY_LANES == 8
#define FY_LOAD_ROW(l) v[l] = __builtin_shufflevector(FY_ROW(const, l), FY_ROW(const, l + 4), 0, 1, 2, 3, 4, 5, 6, 7)
#define FY_STORE_ROW(l) FY_ROW(, l) = __builtin_shufflevector(v[l], v[l], 0, 1, 2, 3), \
                        FY_ROW(, l + 4) = __builtin_shufflevector(v[l], v[l], 4, 5, 6, 7)
#else
#define FY_LOAD_ROW(l) v[l] = FY_ROW(const, l)
#define FY_STORE_ROW(l) FY_ROW(, l) = v[l]
#endif
FY_INLINE void fy_load_columns(fy_f32v* v, const void* rows, int64_t step) {
  FY_LOAD_ROW(0), FY_LOAD_ROW(1), FY_LOAD_ROW(2), FY_LOAD_ROW(3);
  fy_transpose(v);
}
FY_INLINE void fy_store_columns(fy_f32v* v, void* rows, int64_t step) {
  fy_transpose(v);
  FY_STORE_ROW(0), FY_STORE_ROW(1), FY_STORE_ROW(2), FY_STORE_ROW(3);
}
#endif

)c";

}  // namespace foldry::graph::c_runtime
