/* Calls two exported kernels as a C program would, and prints what it gets. */
#include <math.h>
#include <stdio.h>

#include "kernels.h"

enum { NX = 300, NY = 200 };
static double u[NX + 2][NY + 2], next[NX + 2][NY + 2];

static weft_array described(double* data) {
  const weft_array array = {data, WEFT_F64, 2, {NX, NY}, {NY + 2, 1}, {1, 1}, {0, 0}};
  return array;
}

int main(void) {
  for (int x = 0; x < NX + 2; ++x) {
    for (int y = 0; y < NY + 2; ++y) u[x][y] = x * x + y;
  }
  weft_array from = described(&u[0][0]), to = described(&next[0][0]);
  const weft_box beyond = {{0, 0}, {NX + 1, NY}};
  puts(slope_error(slope(&from, &from, 0.5, NULL)));
  puts(slope_error(slope(&to, &from, 0.5, &beyond)));
  puts(slope_error(slope(NULL, &from, 0.5, NULL)));
  from.dtype = WEFT_F32;
  puts(slope_error(slope(&to, &from, 0.5, NULL)));
  from.dtype = WEFT_F64;

  double sum = NAN;
  int status = total(&to, &sum, NULL);
  printf("%d %g\n", status, sum);
  status = slope(&to, &from, 0.5, NULL);
  status |= total(&to, &sum, NULL);
  printf("%d %.0f\n", status, sum);
  return 0;
}
