/* Weft from C: steps heat.weft in an array of ours, and compares it with the exact solution.

     cc heat.c -lweft -lm -o heat && ./heat */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { rows = 48, columns = 64, steps = 101 };

static void check(int status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "weft: %s\n", weft_error());
  exit(1);
}

static double wave(int row, int column) {
  const double turn = 2 * acos(-1);
  return sin(turn * row / rows) * cos(turn * column / columns);
}

int main(void) {
  /* One layer of ghosts lies around the cells. */
  static double u[rows + 2][columns + 2];
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) u[i + 1][j + 1] = wave(i, j);
  }

  weft_simulation sim;
  check(weft_load(&sim, "heat.weft", NULL));

  /* Weft works in this memory. It allocates the fields that we do not bind: `next` and `history`. */
  const weft_array ours = {u, WEFT_F64, 2, .shape = {rows, columns}, .stride = {columns + 2, 1}, .ghost = {1, 1}};
  check(weft_bind(sim, "u", &ours, 0));

  const double alpha = 0.2;
  check(weft_set_f64(sim, "alpha", alpha));
  check(weft_run(sim, steps, NULL));

  /* Each step multiplies the wave by this. After an odd number of swaps, too, the result is in our array. */
  const double turn = 2 * acos(-1);
  const double decay = 1 + 2 * alpha * (cos(turn / rows) + cos(turn / columns) - 2);
  double error = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) error += fabs(u[i + 1][j + 1] - pow(decay, steps) * wave(i, j));
  }

  /* Results come as symbols, or through a pointer into Weft's own memory. */
  double energy = 0;
  check(weft_get_f64(sim, "energy", &energy));
  weft_array history;
  check(weft_acquire(sim, "history", &history, 0));
  const double first_energy = *(const double*)history.data;
  check(weft_release(sim, "history"));
  error += fabs(energy / first_energy - pow(decay, 2 * (steps - 1)));

  /* A mistake gives a status and a message. */
  const int status = weft_set_f64(sim, "alpah", 0.1);
  printf("as expected: %s\n", weft_error());

  check(weft_free(sim));
  printf("energy %.6f, error %.1e\n", energy, error);
  return error < 1e-10 && status != WEFT_OK ? 0 : 1;
}
