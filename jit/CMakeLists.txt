sublet_layer(sublet_jit)
target_link_libraries(sublet_jit PRIVATE sublet_llvm)

# Cached binaries are keyed by the code that made them.
get_target_property(sources sublet_jit SOURCES)
add_custom_command(OUTPUT build_id.inc
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DLLVM_VERSION=${SUBLET_LLVM_VERSION}
            -DOUTPUT=build_id.inc -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
    DEPENDS ${sources}
    VERBATIM)
add_custom_target(sublet_build_id DEPENDS build_id.inc)
add_dependencies(sublet_jit sublet_build_id)
target_include_directories(sublet_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
