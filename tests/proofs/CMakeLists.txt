# Z3 is the oracle. Only these tests use it, so a build without it skips them.
find_path(SUBLET_Z3_INCLUDE z3++.h)
find_library(SUBLET_Z3 z3)
if(NOT SUBLET_Z3_INCLUDE OR NOT SUBLET_Z3)
  add_test(NAME proofs COMMAND sh -c "echo 'skipped: Z3 is missing; run scripts/setup --tests'; exit 77")
  set_tests_properties(proofs PROPERTIES SKIP_RETURN_CODE 77 LABELS check)
  return()
endif()

add_executable(sublet-proof-tests conditions.cpp intervals.cpp launches.cpp main.cpp prover.cpp solver.cpp)
target_include_directories(sublet-proof-tests PRIVATE ..)
target_include_directories(sublet-proof-tests SYSTEM PRIVATE ${SUBLET_Z3_INCLUDE})
target_link_libraries(sublet-proof-tests PRIVATE Sublet::internal doctest::doctest ${SUBLET_Z3})
# Only the objects: their targets would bring in the shared library as well.
target_sources(sublet-proof-tests PRIVATE
    $<TARGET_OBJECTS:sublet_sketches> $<TARGET_OBJECTS:sublet_test_environment>)
target_compile_options(sublet-proof-tests PRIVATE -O0)
sublet_warnings(sublet-proof-tests)

add_test(NAME proofs COMMAND sublet-proof-tests)
set_tests_properties(proofs PROPERTIES ENVIRONMENT SUBLET_DEVICE=check LABELS check)
