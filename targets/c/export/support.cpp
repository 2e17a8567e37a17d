// What exported code needs to supply the facts of CallChecks, and to find collisions.
#include "weft/targets/c/export/unit.hpp"

namespace weft::detail {

std::string_view export_support() {  // NOLINT(readability-function-size): it is one piece of text
  static_assert(Index::capacity == 10 && limits::axes == 6 && limits::coordinate == std::int64_t{1} << 48);
  return R"(
#define WEFT_FAR 281474976710656LL /* the limit of coordinates and offsets */

/* An array's box, ghosts included. */
typedef struct {
  const weft_array* given;
  char* data;
  int dimensions, size, empty, has_ghosts;
  i64 lower[10], upper[10], stride[10];
} weft_buffer;

static inline i64 weft_least(i64 a, i64 b) { return a < b ? a : b; }
static inline i64 weft_most(i64 a, i64 b) { return a > b ? a : b; }
static inline int weft_within(i64 a, i64 largest) { return a >= -largest && a <= largest; }

/* Returns 0 and leaves it empty if a size is negative, or if `largest` does not hold every coordinate and offset. */
static inline int weft_describe(const weft_array* a, int size, i64 largest, weft_buffer* b) {
  i64 span = 0;
  int empty = 0;
  b->given = a, b->data = (char*)a->data, b->dimensions = a->dimensions, b->size = size, b->empty = 1, b->has_ghosts = 0;
  if (a->dimensions > 10) return 0;
  for (int d = 0; d < a->dimensions; ++d) {
    if (a->shape[d] < 0 || a->shape[d] > largest || a->ghost[d] < 0 || a->ghost[d] > largest) return 0;
    if (!weft_within(a->origin[d], largest) || !weft_within(a->stride[d], WEFT_FAR)) return 0;
    b->lower[d] = a->origin[d] - a->ghost[d], b->upper[d] = a->origin[d] + a->shape[d] + a->ghost[d];
    b->stride[d] = a->stride[d];
    const i64 last = b->upper[d] - b->lower[d] - 1, step = weft_most(a->stride[d], -a->stride[d]);
    if (-b->lower[d] > largest || b->upper[d] > largest || (last > 0 && step > (largest - span) / last)) return 0;
    span += step * weft_most(last, 0);
    empty |= last < 0, b->has_ghosts |= a->ghost[d] > 0;
  }
  b->empty = empty;
  return 1;
}

/* The offset of the element whose indices are all 0. */
static inline u64 weft_base(const weft_buffer* b) {
  u64 base = 0;
  for (int d = 0; d < b->dimensions; ++d) base -= (u64)b->lower[d] * (u64)b->stride[d];
  return base;
}

/* A sum of terms, each a stride times a factor from 0 to `count`. The strides are positive and falling. */
typedef struct {
  int terms, budget;
  i64 least, stride[21], count[21], reach[21], divisor[21];
} weft_sum;

static inline void weft_add_term(weft_sum* s, i64 stride, i64 lowest, i64 highest) {
  int at = 0;
  s->least += stride * (stride < 0 ? highest : lowest);
  if (stride == 0 || lowest == highest) return;
  stride = weft_most(stride, -stride);
  while (at < s->terms && s->stride[at] > stride) ++at;
  if (at == s->terms || s->stride[at] != stride) {
    for (int i = s->terms++; i > at; --i) s->stride[i] = s->stride[i - 1], s->count[i] = s->count[i - 1];
    s->stride[at] = stride, s->count[at] = 0;
  }
  s->count[at] += highest - lowest;
}

static inline int weft_search(weft_sum* s, int at, i64 lowest, i64 highest) {
  if (highest < 0 || lowest > s->reach[at]) return 0;
  if (at == s->terms || --s->budget < 0) return 1;
  if (highest / s->divisor[at] * s->divisor[at] < lowest) return 0;
  const i64 stride = s->stride[at], last = weft_least(s->count[at], highest / stride);
  for (i64 k = (weft_most(lowest - s->reach[at + 1], 0) + stride - 1) / stride; k <= last; ++k) {
    if (weft_search(s, at + 1, lowest - k * stride, highest - k * stride)) return 1;
  }
  return 0;
}

static inline int weft_may_sum_to(weft_sum* s, i64 lowest, i64 highest) {
  s->budget = 1 << 20, s->reach[s->terms] = s->divisor[s->terms] = 0;
  for (int i = s->terms - 1; i >= 0; --i) {
    i64 a = s->stride[i], b = s->divisor[i + 1];
    for (i64 rest; b != 0; a = b, b = rest) rest = a % b;
    s->divisor[i] = a, s->reach[i] = s->reach[i + 1] + s->stride[i] * s->count[i];
  }
  return weft_search(s, 0, lowest - s->least, highest - s->least);
}

static inline int weft_overlap(const weft_buffer* a, const weft_buffer* b) {
  const i64 gap = (i64)((uintptr_t)b->data - (uintptr_t)a->data);
  weft_sum s;
  if (a->empty || b->empty || !weft_within(gap, 64 * WEFT_FAR)) return 0;
  s.terms = 0, s.least = 0;
  for (int d = 0; d < a->dimensions; ++d) weft_add_term(&s, a->stride[d] * a->size, 0, a->upper[d] - a->lower[d] - 1);
  for (int d = 0; d < b->dimensions; ++d) weft_add_term(&s, -b->stride[d] * b->size, 0, b->upper[d] - b->lower[d] - 1);
  return weft_may_sum_to(&s, gap - a->size + 1, gap + b->size - 1);
}

static inline int weft_first_overlapping(const weft_buffer* b, int count, int own) {
  for (int i = 0; i < count; ++i) if (i != own && weft_overlap(&b[own], &b[i])) return i;
  return -1;
}

/* Two elements differ last in some dimension, and the second of them may be taken to be the higher there. */
static inline int weft_overlaps_itself(const weft_buffer* a) {
  for (int last = 0; last < a->dimensions && !a->empty; ++last) {
    weft_sum s;
    s.terms = 0, s.least = 0;
    if (a->upper[last] - a->lower[last] < 2) continue;
    for (int d = 0; d <= last; ++d) {
      const i64 most = a->upper[d] - a->lower[d] - 1;
      weft_add_term(&s, a->stride[d], d == last ? 1 : -most, most);
    }
    if (weft_may_sum_to(&s, 0, 0)) return 1;
  }
  return 0;
}

/* Bounds on an integer. Doubles hold all that lies within the limit exactly, and cannot overflow. */
typedef struct { double lowest, highest; } weft_range;

static inline weft_range weft_between(double a, double b) {
  const weft_range range = {a < b ? a : b, a < b ? b : a};
  return range;
}

static inline weft_range weft_hull(weft_range a, weft_range b) {
  return weft_between(a.lowest < b.lowest ? a.lowest : b.lowest, a.highest > b.highest ? a.highest : b.highest);
}

/* Who wrote an element. The numbers count from 1; `thread` is -1 once several have added into it. */
typedef struct { i64 element, thread, cell, adds; } weft_writer;

/* A slot for each element, or a hash table if the stores of the cells reach under half of them. */
typedef struct { weft_writer* slot; i64 slots, hashed; } weft_writers;

static inline weft_writers weft_make_writers(i64 elements, double stores, const i64* lower, const i64* upper, int rank,
                                             void** scratch) {
  weft_writers writers;
  for (int a = 0; a < rank; ++a) stores *= (double)(upper[a] - lower[a]);
  writers.hashed = 2 * stores < (double)elements;
  writers.slots = 1 + (writers.hashed ? 2 * (i64)stores : elements);
  free(*scratch);
  writers.slot = (weft_writer*)(*scratch = calloc((size_t)writers.slots, sizeof(weft_writer)));
  return writers;
}

static inline int weft_collides(const weft_writers* all, i64 element, i64 thread, i64 cell, int stores, int adds,
                                int exact) {
  i64 at = all->hashed ? (i64)(((u64)element * 0x9e3779b97f4a7c15u >> 16) % (u64)all->slots) : element;
  while (all->slot[at].thread != 0 && all->slot[at].element != element) at = (at + 1) % all->slots;
  weft_writer* const earlier = &all->slot[at];
  if (earlier->adds && adds) {
    if (earlier->thread != thread) earlier->thread = -1;
    return 0;
  }
  if (earlier->thread != 0 && (earlier->thread != thread || (exact && stores && earlier->cell == cell))) return 1;
  if (stores) earlier->element = element, earlier->thread = thread, earlier->cell = cell, earlier->adds = adds;
  return 0;
}
)";
}

}  // namespace weft::detail
