/* Sublet for C99, and for any language that can call it: kernels from a library, devices and buffers.
 *
 * Link with sublet-runtime, or with sublet. Threads may share handles. A function that makes a handle sets it
 * to null if it fails. Each handle keeps alive whatever it needs, so they may be freed in any order. Freeing
 * null does nothing. */
#ifndef SUBLET_SUBLET_H
#define SUBLET_SUBLET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

/* Later versions may add kinds of error. */
typedef enum sublet_status {
  SUBLET_OK = 0,
  SUBLET_ERROR_ARGUMENT = 1, /* a null pointer, or a wrong number, type, rank or size */
  SUBLET_ERROR_BORROW = 2,   /* an argument that is written overlaps another, or items would race */
  SUBLET_ERROR_BOUNDS = 3,   /* a subscript out of range, a division by zero, or a failed `require` */
  SUBLET_ERROR_DEVICE = 4,   /* a device is missing or full, or its driver fails */
  SUBLET_ERROR_LIBRARY = 5,  /* a library is missing or damaged, or lacks the kernel or the target */
  SUBLET_ERROR_COMPILE = 6,  /* a kernel cannot be compiled for the device */
  SUBLET_ERROR_MEMORY = 7,   /* the host has no more memory */
  SUBLET_ERROR_OTHER = 8,
} sublet_status;

/* The first 8 kB of the message of this thread's latest error, or "". The thread's next error replaces it. */
const char* sublet_last_error(void);

/* Libraries */

typedef struct sublet_library sublet_library;
typedef struct sublet_kernel sublet_kernel;

sublet_status sublet_library_open(const char* path, sublet_library** library);
sublet_status sublet_library_kernel(const sublet_library* library, const char* name, sublet_kernel** kernel);
void sublet_library_free(sublet_library* library);
void sublet_kernel_free(sublet_kernel* kernel);

/* Devices */

typedef struct sublet_device sublet_device;
/* What cudaStream_t, CUstream and hipStream_t point to. */
struct CUstream_st;
struct ihipStream_t;

/* The device that SUBLET_DEVICE names, else the first GPU, else the CPU. */
sublet_status sublet_device_best(sublet_device** device);
/* "cpu", "cuda:N" or "hip:N". */
sublet_status sublet_device_open(const char* name, sublet_device** device);
/* The GPU that owns an application's stream, with all work going into that stream. Null is the default one.
 */
sublet_status sublet_device_wrap_cuda(struct CUstream_st* stream, sublet_device** device);
sublet_status sublet_device_wrap_hip(struct ihipStream_t* stream, sublet_device** device);
/* The name lasts as long as the handle. */
sublet_status sublet_device_name(const sublet_device* device, const char** name);
/* Waits for all launches, and reports the first fault among them. */
sublet_status sublet_device_sync(const sublet_device* device);
void sublet_device_free(sublet_device* device);

/* Buffers */

typedef enum sublet_type {
  SUBLET_BOOL = 1,
  SUBLET_INT8 = 2,
  SUBLET_INT16 = 3,
  SUBLET_INT32 = 4,
  SUBLET_INT64 = 5,
  SUBLET_UINT8 = 6,
  SUBLET_UINT16 = 7,
  SUBLET_UINT32 = 8,
  SUBLET_UINT64 = 9,
  SUBLET_HALF = 10,
  SUBLET_BFLOAT16 = 11,
  SUBLET_FLOAT = 12,
  SUBLET_DOUBLE = 13,
  SUBLET_STRUCT = 14,
} sublet_type;

#define SUBLET_MAX_RANK 8

/* What an array holds, and where its elements lie. Fields that are left out must be 0. */
typedef struct sublet_layout {
  sublet_type type;
  int rank;
  size_t extents[SUBLET_MAX_RANK];
  /* In bytes, and of either sign. If all are 0, the array is row-major with no gaps. */
  ptrdiff_t strides[SUBLET_MAX_RANK];
  /* For SUBLET_STRUCT. Of a struct, only this is checked against the kernel's. */
  size_t struct_size;
} sublet_layout;

typedef struct sublet_buffer sublet_buffer;

/* Zeros, which Sublet owns. They move to where they are needed, and stay there. */
sublet_status sublet_buffer_create(const sublet_layout* layout, sublet_buffer** buffer);

/* In the rest, `first` is the element whose subscripts are all 0. */

/* The application's memory on the host. A launch copies it in and out as its device needs, and waits. */
sublet_status sublet_buffer_wrap_host(void* first, const sublet_layout* layout, sublet_buffer** buffer);
/* The application's memory on a device. Keep it until the launches that use it have ended. */
sublet_status sublet_buffer_wrap_device(const sublet_device* device, void* first, const sublet_layout* layout,
                                        sublet_buffer** buffer);
/* These copy a whole buffer to or from an array on the host, which has the same type and extents, and any
 * strides. They wait for the launches that they depend on, and report their faults. */
sublet_status sublet_buffer_read(const sublet_buffer* buffer, void* first, const sublet_layout* layout);
sublet_status sublet_buffer_write(sublet_buffer* buffer, const void* first, const sublet_layout* layout);
void sublet_buffer_free(sublet_buffer* buffer);

/* Launches */

typedef enum sublet_argument_kind {
  SUBLET_ARGUMENT_BUFFER = 1,
  SUBLET_ARGUMENT_BOOL = 2,
  SUBLET_ARGUMENT_INT = 3,
  SUBLET_ARGUMENT_UINT = 4,
  SUBLET_ARGUMENT_REAL = 5,
  SUBLET_ARGUMENT_STRUCT = 6,
} sublet_argument_kind;

/* Made by the functions below. A number is converted to its parameter's type, if it fits. */
typedef struct sublet_argument {
  sublet_argument_kind kind;
  int64_t integer; /* a bool, an int, the bits of a uint, or a struct's size */
  double real;
  sublet_buffer* buffer;
  const void* structure;
} sublet_argument;

sublet_argument sublet_arg_buffer(sublet_buffer* buffer);
sublet_argument sublet_arg_bool(bool value);
sublet_argument sublet_arg_int(int64_t value);
sublet_argument sublet_arg_uint(uint64_t value);
sublet_argument sublet_arg_real(double value);
/* The struct must last until `sublet_launch` has returned. */
sublet_argument sublet_arg_struct(const void* structure, size_t size);

/* Checks the arguments, and queues the kernel. */
sublet_status sublet_launch(const sublet_device* device, const sublet_kernel* kernel,
                            const sublet_argument* arguments, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
