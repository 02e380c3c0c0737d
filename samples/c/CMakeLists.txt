enable_language(C)

set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plate.sublet)
sublet_add_library(plate-kernels OUTPUT ${library} SOURCES kernels.cpp TARGETS cpu sm_80 gfx942)
sublet_warnings(plate-kernels-writer)

add_executable(plate_c plate.c)
set_target_properties(plate_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(plate_c PRIVATE Sublet::runtime m)
sublet_warnings(plate_c)
add_dependencies(plate_c plate-kernels)
sublet_add_sample(plate_c plate_c ${library})
