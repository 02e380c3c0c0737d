sublet_layer(jit executable ir_builder)
target_link_libraries(sublet_jit PRIVATE sublet_llvm)

# What is cached is keyed by the code that made it.
set(sources "")
foreach(layer support executable ir_builder jit)
  get_target_property(files sublet_${layer} SOURCES)
  list(FILTER files INCLUDE REGEX "pp$|def$")
  list(APPEND sources ${files})
endforeach()
add_custom_command(OUTPUT build_id.inc
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DLLVM_VERSION=${SUBLET_LLVM_VERSION}
            -DOUTPUT=build_id.inc -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
    DEPENDS ${sources}
    VERBATIM)
add_custom_target(sublet_build_id DEPENDS build_id.inc)
add_dependencies(sublet_jit sublet_build_id)
target_include_directories(sublet_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
