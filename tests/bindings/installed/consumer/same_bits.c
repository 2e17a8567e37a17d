/* The C side of same_bits.py. Weft allocates the fields, and this works through native pointers. */
#include <stdio.h>
#include <stdlib.h>

#include "exported.h"
#include "weft/weft.h"

static void check(int status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "weft: %s\n", weft_error());
  exit(1);
}

static void transfer(weft_simulation sim, const char* field, FILE* file, int is_input) {
  weft_array array;
  check(weft_acquire(sim, field, &array, 0));
  int64_t count = 1;
  for (int d = 0; d < array.dimensions; ++d) count *= array.shape[d];
  for (int64_t k = 0; k < count; ++k) {
    double* element = array.data;
    int64_t rest = k;
    for (int d = 0; d < array.dimensions; rest /= array.shape[d++]) {
      element += (array.ghost[d] + rest % array.shape[d]) * array.stride[d];
    }
    if ((is_input ? fread(element, 8, 1, file) : fwrite(element, 8, 1, file)) != 1) exit(1);
  }
  check(weft_release(sim, field));
}

int main(void) {
  int32_t cells[3][2] = {{3, 4}, {0, 8}, {11, 1}};
  float gain[3] = {0.5, -0.25, 2};
  weft_simulation sim;
  check(weft_load(&sim, "same_bits.weft", NULL));
  check(weft_set_grid(sim, 2, (int64_t[]){12, 9}, (double[]){0.1, 0.125}, NULL));
  check(weft_bind(sim, "cells", &(weft_array){cells, WEFT_I32, 2, {3, 2}, {2, 1}}, WEFT_READ_ONLY));
  check(weft_bind(sim, "gain", &(weft_array){gain, WEFT_F32, 1, {3}, {1}}, WEFT_READ_ONLY));
  check(weft_set_points(sim, "phones", 2, 2, (double[]){0.33, 0.7, 1.05, 0.41}));
  check(weft_set_f64(sim, "dt", 0.03));
  check(weft_set_i64(sim, "pitch", 40));
  transfer(sim, "p", fopen("start.bin", "rb"), 1);
  check(weft_run(sim, 7, NULL));

  FILE* end = fopen("end.bin", "wb");
  const char* outputs[] = {"p", "vy", "traces", "history", "movie"};
  for (int k = 0; k < 5; ++k) transfer(sim, outputs[k], end, 0);
  double energy = 0;
  check(weft_get_f64(sim, "energy", &energy));
  fwrite(&energy, 8, 1, end);
  check(weft_free(sim));
  return fclose(end);
}
