/* For sublet.f90: reads the type, rank and strides of any variable, which Fortran itself cannot do. */
#include <ISO_Fortran_binding.h>
#include <string.h>
#include <sublet/sublet.h>

/* The module's type(sublet_buffer). A descriptor names no derived type, so it is known by its tag. */
typedef struct tagged_buffer {
  char tag[16];
  sublet_buffer* handle;
} tagged_buffer;

static sublet_type type_of(CFI_type_t type) {
  if (type == CFI_type_Bool) return SUBLET_BOOL;
  if (type == CFI_type_int8_t) return SUBLET_INT8;
  if (type == CFI_type_int16_t) return SUBLET_INT16;
  if (type == CFI_type_int32_t) return SUBLET_INT32;
  if (type == CFI_type_int64_t) return SUBLET_INT64;
  if (type == CFI_type_float) return SUBLET_FLOAT;
  if (type == CFI_type_double) return SUBLET_DOUBLE;
  return SUBLET_STRUCT;
}

/* Returns the first element. If `packed`, the layout is instead that of a column-major copy with no gaps. */
void* sublet_fortran_describe(const CFI_cdesc_t* array, bool packed, sublet_layout* layout) {
  *layout = (sublet_layout){.type = type_of(array->type), .rank = array->rank};
  if (layout->type == SUBLET_STRUCT) layout->struct_size = array->elem_len;
  ptrdiff_t stride = (ptrdiff_t)array->elem_len;
  for (int axis = 0; axis < array->rank && axis < SUBLET_MAX_RANK; ++axis) {
    /* gfortran gives a(4:1) the extent -2. */
    const ptrdiff_t extent = array->dim[axis].extent > 0 ? array->dim[axis].extent : 0;
    layout->extents[axis] = (size_t)extent;
    layout->strides[axis] = packed ? stride : array->dim[axis].sm;
    stride *= extent;
  }
  return array->base_addr;
}

static sublet_argument scalar_argument(const CFI_cdesc_t* scalar) {
  const void* const value = scalar->base_addr;
#ifdef CFI_type_Logical
  /* The default kind, which the standard gives no number. */
  if (scalar->type == CFI_type_Logical + (4 << CFI_type_kind_shift))
    return sublet_arg_bool(*(const int32_t*)value != 0);
#endif
  switch (type_of(scalar->type)) {
    case SUBLET_BOOL: return sublet_arg_bool(*(const bool*)value);
    case SUBLET_INT8: return sublet_arg_int(*(const int8_t*)value);
    case SUBLET_INT16: return sublet_arg_int(*(const int16_t*)value);
    case SUBLET_INT32: return sublet_arg_int(*(const int32_t*)value);
    case SUBLET_INT64: return sublet_arg_int(*(const int64_t*)value);
    case SUBLET_FLOAT: return sublet_arg_real(*(const float*)value);
    case SUBLET_DOUBLE: return sublet_arg_real(*(const double*)value);
    default: break;
  }
  const tagged_buffer* const buffer = value;
  if (scalar->elem_len == sizeof *buffer && memcmp(value, "a sublet_buffer.", sizeof buffer->tag) == 0)
    return sublet_arg_buffer(buffer->handle);
  return sublet_arg_struct(value, scalar->elem_len);
}

/* An array is wrapped in a new buffer, which the caller frees after the launch. */
sublet_status sublet_fortran_argument(const CFI_cdesc_t* given, sublet_argument* argument,
                                      sublet_buffer** wrapped) {
  if (given->rank == 0) {
    *argument = scalar_argument(given);
    return SUBLET_OK;
  }
  sublet_layout layout;
  void* const first = sublet_fortran_describe(given, false, &layout);
  const sublet_status status = sublet_buffer_wrap_host(first, &layout, wrapped);
  *argument = sublet_arg_buffer(*wrapped);
  return status;
}
