# The runtime must link with no part of the compiler.
add_library(sublet_runtime_alone SHARED)
target_link_libraries(sublet_runtime_alone PRIVATE sublet_support sublet_executable sublet_runtime)
target_link_options(sublet_runtime_alone PRIVATE LINKER:--no-undefined)
set_target_properties(sublet_runtime_alone PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME layers.includes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_includes WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
