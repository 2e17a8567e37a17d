/* Weft for C: runs the kernel or Program of a `.weft` text on the caller's arrays. docs/bindings.md is the manual.

   Each function that returns an int returns WEFT_OK, or another status after which `weft_error` says what was wrong.
   One thread at a time may use a simulation. */
#ifndef WEFT_H
#define WEFT_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stdint.h>

/* The headers of exported kernels hold the same definitions. */
#ifndef WEFT_ARRAY_DEFINED
#define WEFT_ARRAY_DEFINED

/* clang-format off */
enum {
  WEFT_BOOLEAN = 1, WEFT_I8, WEFT_I16, WEFT_I32, WEFT_I64, WEFT_U8, WEFT_U16, WEFT_U32, WEFT_U64, /* NOLINT */
  WEFT_F16, WEFT_BF16, WEFT_F32, WEFT_F64
};
/* clang-format on */

/* The dimensions are the axes, then the component axes. */
typedef struct weft_array {
  void* data; /* the first element, ghosts included */
  int32_t dtype;
  int32_t dimensions;
  int64_t shape[10];  /* the interior */
  int64_t stride[10]; /* in elements */
  int64_t ghost[10];  /* the layers on each side */
  int64_t origin[10]; /* the coordinates of the interior's first cell */
} weft_array;

/* The cells from `lower` up to but not including `upper`. */
typedef struct weft_box {
  int64_t lower[6];
  int64_t upper[6];
} weft_box;

#endif

#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_OK = 0, WEFT_FAILED = 1 };

/* The message of the calling thread's last failure, which is valid until its next. */
const char* weft_error(void);

/* ---- Loading ---- */

/* A kernel or a Program with its arrays and symbols. No id is used twice, so a freed handle is always refused. */
typedef struct weft_simulation {
  uint64_t id;
} weft_simulation;

/* Zeros are the defaults, as is a null pointer in place of the whole. */
typedef struct weft_load_options {
  const char* device; /* "cpu", "cuda", "hip:1" and so on; by default the text's `target` */
  void* stream;       /* a cudaStream_t or hipStream_t; by default one that keeps order with the default stream */
  const char* extra;  /* lines that follow the text, such as "option tile = false" */
} weft_load_options;

int weft_load(weft_simulation* simulation, const char* path, const weft_load_options* options);
int weft_parse(weft_simulation* simulation, const char* text, const weft_load_options* options);

/* A handle of zeros, which a failed `weft_load` leaves, may be freed too. */
int weft_free(weft_simulation simulation);

/* ---- A Program's grid, before its first `weft_run` or `weft_acquire` ---- */

/* Each list has an entry for each axis. A null `spacing` or `origin` keeps the text's. Without this call the grid is as
   large as the bound arrays. */
int weft_set_grid(weft_simulation simulation, int axes, const int64_t* cells, const double* spacing,
                  const double* origin);

/* Shares that grid among the ranks, which from here on make the same calls in the same order. `communicator` is
   `MPI_Comm_c2f(comm)`. `part` is the calling rank's cells, or null to let Weft choose. */
int weft_distribute(weft_simulation simulation, int communicator, const weft_box* part);

/* ---- Arrays ---- */

enum {
  WEFT_ON_GPU = 1,   /* the memory is on the simulation's GPU, and not on the host */
  WEFT_READ_ONLY = 2 /* for `weft_bind` alone: Weft refuses to write it */
};

/* Makes the caller's memory the field's, with no copy, until another is bound. After each run it holds the field,
   whatever was swapped, and between runs the caller may change it. */
int weft_bind(weft_simulation simulation, const char* field, const weft_array* array, int flags);

/* Describes the memory of a field. Until `weft_release`, one that Weft has allocated stays there and behaves like a
   bound one. While any is on a GPU, a run first waits for all of that GPU's streams. Acquiring again changes nothing.
 */
int weft_acquire(weft_simulation simulation, const char* field, weft_array* array, int flags);
int weft_release(weft_simulation simulation, const char* field);

/* Copies the positions: `axes` numbers for the first point, then those of the next. */
int weft_set_points(weft_simulation simulation, const char* points, int64_t count, int axes, const double* positions);

/* ---- Symbols: any of these suits any symbol, but an integer type must hold the value exactly ---- */

int weft_set_f64(weft_simulation simulation, const char* symbol, double value);
int weft_set_i64(weft_simulation simulation, const char* symbol, int64_t value);
int weft_set_u64(weft_simulation simulation, const char* symbol, uint64_t value);
int weft_get_f64(weft_simulation simulation, const char* symbol, double* value);
int weft_get_i64(weft_simulation simulation, const char* symbol, int64_t* value);
int weft_get_u64(weft_simulation simulation, const char* symbol, uint64_t* value);

/* ---- Running ---- */

/* Zeros are the defaults, as is a null pointer in place of the whole. */
typedef struct weft_run_options {
  const char* until;    /* a condition such as "t >= 2", which is tested before each step */
  double seconds;       /* returns after about this long, between two steps, and after one at least */
  int32_t check_finite; /* fails at the first NaN or infinity that is stored */
} weft_run_options;

/* Takes that many steps, or calls a kernel that many times, and waits for the device. */
int weft_run(weft_simulation simulation, int64_t steps, const weft_run_options* options);

/* Starts over from this step, with the state as it is. */
int weft_set_step(weft_simulation simulation, int64_t step);

/* ---- Questions ---- */

typedef struct weft_state {
  int64_t step;    /* the count of finished steps */
  weft_box part;   /* this rank's cells; zeros while the grid is not known */
  int32_t axes;    /* of `part` */
  char device[20]; /* "cpu", "cuda:0" and so on */
} weft_state;

int weft_inquire(weft_simulation simulation, weft_state* state);

enum { WEFT_FIELD = 1, WEFT_LIST = 2, WEFT_SYMBOL = 3, WEFT_POINTS = 4 };

typedef struct weft_declaration {
  int32_t kind; /* WEFT_LIST is an index list, or a field beside one */
  int32_t dtype;
  int32_t axes;      /* without the component axes */
  int32_t is_sized;  /* whether the field's own shape or the grid has settled its interior */
  int64_t origin[6]; /* of the interior of its array on this rank */
} weft_declaration;

int weft_describe(weft_simulation simulation, const char* name, weft_declaration* declaration);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
