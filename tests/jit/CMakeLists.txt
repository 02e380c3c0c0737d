file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sublet-jit-tests ${sources})
target_link_libraries(sublet-jit-tests PRIVATE
    Sublet::internal sublet_bench_suite doctest::doctest nlohmann_json::nlohmann_json)
# The time goes into the compilers, so optimising the tests would only slow the build.
target_compile_options(sublet-jit-tests PRIVATE -O0)
sublet_warnings(sublet-jit-tests)
target_precompile_headers(sublet-jit-tests PRIVATE
    <doctest/doctest.h> <fmt/format.h> <filesystem> <sublet/sublet.hpp> <ir/builder.hpp>)
# doctest's implementation must be switched on before its header is first read.
set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

set(groups host routes cache background ranking simulator)
foreach(architecture sm_80 sm_90 gfx90a gfx942 gfx1100)
  list(APPEND groups llvm.${architecture} vendor.${architecture})
endforeach()
foreach(group IN LISTS groups)
  add_test(NAME jit.${group} COMMAND sublet-jit-tests --test-case=${group}:*)
  set_tests_properties(jit.${group} PROPERTIES LABELS jit SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

add_test(NAME jit.exports
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:sublet> -DRUNTIME=$<TARGET_FILE:sublet-runtime>
        -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
set_tests_properties(jit.exports PROPERTIES LABELS jit)
