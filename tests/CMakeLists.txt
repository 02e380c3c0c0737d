set(test_devices cpu check cuda:0)
set(simulators simulator:sm_90 simulator:gfx942)

# Registers a command once for each device. Exit status 77 says that there was nothing to run it on.
function(sublet_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "DEVICES;COMMAND")
  foreach(device IN LISTS test_DEVICES)
    string(REGEX REPLACE ":.*" "" kind ${device})
    string(REGEX REPLACE ":[0-9]+$" "" prefix ${device})
    string(REPLACE ":" "." prefix ${prefix})
    add_test(NAME ${prefix}.${name} COMMAND ${test_COMMAND})
    set_tests_properties(${prefix}.${name} PROPERTIES
        ENVIRONMENT SUBLET_DEVICE=${device} LABELS ${kind} SKIP_RETURN_CODE 77 TIMEOUT 900)
  endforeach()
endfunction()

function(sublet_test_target target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE Sublet::sublet fmt::fmt Threads::Threads)
  # The time goes into the library and its kernels, so optimising the tests would only slow the build.
  target_compile_options(${target} PRIVATE -O0)
  sublet_warnings(${target})
endfunction()

add_library(sublet_test_environment OBJECT support/environment.cpp)
sublet_test_target(sublet_test_environment)

add_executable(sublet-tests
    algorithm/scans.cpp
    algorithm/selection.cpp
    algorithm/sort.cpp
    bounds/guards.cpp
    bounds/levels.cpp
    bounds/reports.cpp
    cache/damage.cpp
    cache/keys.cpp
    cache/processes.cpp
    cache/scenarios.cpp
    data/arguments.cpp
    data/buffers.cpp
    data/large.cpp
    data/lifetime.cpp
    data/random_layouts.cpp
    data/residency.cpp
    data/strides.cpp
    foreign/compiling.cpp
    foreign/launches.cpp
    language/algorithms.cpp
    language/atomics.cpp
    language/builder.cpp
    language/casts.cpp
    language/control.cpp
    language/floating.cpp
    language/groups.cpp
    language/integers.cpp
    language/large_structs.cpp
    language/linalg.cpp
    language/long_kernels.cpp
    language/long_sums.cpp
    language/math.cpp
    language/nests.cpp
    language/print.cpp
    language/random.cpp
    language/reducers.cpp
    language/scratch.cpp
    language/shifts.cpp
    language/steps.cpp
    language/structs.cpp
    language/subgroups.cpp
    language/tiles.cpp
    language/variables.cpp
    language/views.cpp
    library/c_interface.cpp
    library/saving.cpp
    safety/cures.cpp
    safety/device_lists.cpp
    safety/fields.cpp
    safety/groups.cpp
    safety/idioms.cpp
    safety/launch.cpp
    safety/limits.cpp
    safety/lists.cpp
    safety/regions.cpp
    safety/rounding.cpp
    safety/scopes.cpp
    safety/typing.cpp
    safety/wrapping.cpp
    support/child.cpp
    support/main.cpp
    support/test.cpp
    targets/architectures.cpp
    targets/compile.cpp
    tuning/contractions.cpp
    tuning/nests.cpp
    tuning/records.cpp
    tuning/schedules.cpp
    tuning/search.cpp)
sublet_test_target(sublet-tests)
target_link_libraries(sublet-tests PRIVATE sublet_test_environment doctest::doctest)
target_precompile_headers(sublet-tests PRIVATE support/test.hpp)
# doctest's implementation must be switched on before its header is first read.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

foreach(suite language algorithm safety bounds data tuning targets)
  sublet_add_test(${suite} DEVICES ${test_devices} COMMAND sublet-tests --test-suite=${suite})
endforeach()
foreach(suite language algorithm safety bounds)
  sublet_add_test(${suite} DEVICES ${simulators} COMMAND sublet-tests --test-suite=${suite})
endforeach()
sublet_add_test(foreign DEVICES ${test_devices} ${simulators} COMMAND sublet-tests --test-suite=foreign)
sublet_add_test(foreign_code DEVICES cpu COMMAND sublet-tests --test-suite=foreign_code)
sublet_add_test(schedules DEVICES ${simulators} COMMAND sublet-tests --source-file=*/tuning/schedules.cpp,*/tuning/nests.cpp,*/tuning/contractions.cpp)
sublet_add_test(strides DEVICES ${simulators} COMMAND sublet-tests --source-file=*/data/random_layouts.cpp,*/data/strides.cpp)
# Each of these has matrix units of its own kind.
sublet_add_test(matrices DEVICES simulator:sm_80 simulator:gfx90a simulator:gfx1100
    COMMAND sublet-tests --source-file=*/language/tiles.cpp,*/tuning/contractions.cpp)
# The interpreter caches nothing, and would need minutes for two billion items.
foreach(suite cache large library)
  sublet_add_test(${suite} DEVICES cpu cuda:0 COMMAND sublet-tests --test-suite=${suite})
endforeach()
set_tests_properties(cpu.large cuda.large PROPERTIES RUN_SERIAL ON)

foreach(compiler g++ clang++-22)
  add_test(NAME mistakes.${compiler}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/safety/mistakes ${compiler} ${PROJECT_SOURCE_DIR}/include)
  set_tests_properties(mistakes.${compiler} PROPERTIES LABELS tools SKIP_RETURN_CODE 77)
endforeach()

# The fuzzer's small kernels, which the tests of the proofs use too.
add_library(sublet_sketches OBJECT
    fuzz/small/arguments.cpp
    fuzz/small/cells.cpp
    fuzz/small/evaluate.cpp
    fuzz/small/judge.cpp
    fuzz/small/model.cpp
    fuzz/small/promise.cpp
    fuzz/small/record.cpp
    fuzz/small/statements.cpp
    fuzz/small/terms.cpp
    fuzz/small/views.cpp
    fuzz/trial.cpp)
sublet_test_target(sublet_sketches)
target_precompile_headers(sublet_sketches PRIVATE <sublet/sublet.hpp> <fmt/core.h>)

add_executable(sublet-fuzz
    fuzz/idioms/judge.cpp
    fuzz/large/expressions.cpp
    fuzz/large/judge.cpp
    fuzz/large/loops.cpp
    fuzz/large/problem.cpp
    fuzz/large/statements.cpp
    fuzz/main.cpp
    fuzz/nests/generator.cpp
    fuzz/nests/judge.cpp
    fuzz/nests/parameters.cpp)
sublet_test_target(sublet-fuzz)
target_precompile_headers(sublet-fuzz REUSE_FROM sublet_sketches)
target_link_libraries(sublet-fuzz PRIVATE sublet_sketches sublet_test_environment CLI11::CLI11)
sublet_add_test(fuzz DEVICES ${test_devices} ${simulators}
    COMMAND sublet-fuzz --kernels large --count 150 --jobs 2)
sublet_add_test(fuzz_nests DEVICES cpu cuda:0 COMMAND sublet-fuzz --kernels nests --count 70 --jobs 2)
# The simulator needs no compiler, which leaves time for more kernels.
sublet_add_test(fuzz_nests DEVICES ${simulators} COMMAND sublet-fuzz --kernels nests --count 100 --jobs 2)
sublet_add_test(fuzz_small DEVICES cpu cuda:0 ${simulators}
    COMMAND sublet-fuzz --kernels small --count 500 --schedules 1 --jobs 2)
sublet_add_test(fuzz_small DEVICES check COMMAND sublet-fuzz --kernels small --count 2000 --schedules 1)
sublet_add_test(fuzz_idioms DEVICES cpu cuda:0 COMMAND sublet-fuzz --kernels idioms --count 60 --schedules 1 --jobs 2)
sublet_add_test(fuzz_idioms DEVICES ${simulators} COMMAND sublet-fuzz --kernels idioms --count 200 --jobs 2)

# Each benchmark kernel against its plain loop and the suite's checksum.
sublet_add_test(rajaperf DEVICES cpu COMMAND sublet-bench rajaperf --check-only)
set_property(TEST cpu.rajaperf APPEND PROPERTY ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
set_tests_properties(cpu.rajaperf PROPERTIES RUN_SERIAL ON)
foreach(suite arrays applications layouts steps)
  sublet_add_test(${suite} DEVICES cpu simulator:sm_90 COMMAND sublet-bench ${suite} --small)
  set_property(TEST cpu.${suite} simulator.sm_90.${suite}
      APPEND PROPERTY ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()

add_subdirectory(compatibility)
add_subdirectory(docs)
add_subdirectory(interop)
add_subdirectory(proofs)
add_subdirectory(layers)
add_subdirectory(library)
add_subdirectory(passes)
add_subdirectory(runtime)
