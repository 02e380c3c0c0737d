/* Heat spreads over a plate, in C99, with a kernel from a library and no compiler.
 *
 *   plate_c plate.sublet
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sublet/sublet.h>

enum { rows = 30, columns = 50 };
static const double rate = 0.125;
static double u[rows][columns], next[rows][columns];

static void check(sublet_status status) {
  if (status == SUBLET_OK) return;
  fprintf(stderr, "%s\n", sublet_last_error());
  exit(1);
}

static double largest_error(void) {
  double largest = 0;
  for (int i = 1; i < rows - 1; ++i) {
    for (int j = 1; j < columns - 1; ++j) {
      const double around = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
      const double error = fabs(next[i][j] - (u[i][j] + rate * (around - 4 * u[i][j])));
      if (!(error <= largest)) largest = error;
    }
  }
  return largest;
}

int main(int count, char** words) {
  if (count != 2) {
    fprintf(stderr, "usage: %s plate.sublet\n", words[0]);
    return 2;
  }
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) u[i][j] = (i * i + 3 * j) % 17;
  }

  sublet_library* library;
  sublet_kernel* diffuse;
  sublet_device* device;
  check(sublet_library_open(words[1], &library));
  check(sublet_library_kernel(library, "diffuse", &diffuse));
  check(sublet_device_best(&device));

  /* Sublet owns these two, and keeps them on the device. */
  const sublet_layout whole = {.type = SUBLET_DOUBLE, .rank = 2, .extents = {rows, columns}};
  sublet_layout inner = {.type = SUBLET_DOUBLE, .rank = 2, .extents = {rows - 2, columns - 2}};
  sublet_buffer *before, *after;
  check(sublet_buffer_create(&whole, &before));
  check(sublet_buffer_create(&inner, &after));
  check(sublet_buffer_write(before, u, &whole));

  const sublet_argument arguments[] = {sublet_arg_real(rate), sublet_arg_buffer(before),
                                       sublet_arg_buffer(after)};
  check(sublet_launch(device, diffuse, arguments, 3));

  /* With strides, the result lands inside the edges of `next`. */
  inner.strides[0] = sizeof next[0];
  inner.strides[1] = sizeof next[0][0];
  check(sublet_buffer_read(after, &next[1][1], &inner));
  const char* name;
  check(sublet_device_name(device, &name));
  printf("largest error %g, on %s\n", largest_error(), name);

  /* The launch has the same checks as in C++: a step in place would race. */
  const sublet_argument in_place[] = {sublet_arg_real(rate), sublet_arg_buffer(before),
                                      sublet_arg_buffer(before)};
  const sublet_status refusal = sublet_launch(device, diffuse, in_place, 3);
  printf("as expected: %s\n", sublet_last_error());

  sublet_buffer_free(before);
  sublet_buffer_free(after);
  sublet_device_free(device);
  sublet_kernel_free(diffuse);
  sublet_library_free(library);
  return largest_error() < 1e-12 && refusal == SUBLET_ERROR_BORROW ? 0 : 1;
}
