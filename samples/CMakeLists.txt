# Each sample checks its own result, on the best device that the machine has.
foreach(sample saxpy conjugate_gradients nbody molecular_dynamics formula tiled_matmul attention)
  add_executable(${sample} ${sample}.cpp)
  target_link_libraries(${sample} PRIVATE Sublet::sublet)
  sublet_warnings(${sample})
endforeach()

function(sublet_add_sample name)
  add_test(NAME sample.${name} COMMAND ${ARGN})
  set_tests_properties(sample.${name} PROPERTIES
      LABELS sample ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

foreach(sample saxpy conjugate_gradients nbody molecular_dynamics tiled_matmul attention)
  sublet_add_sample(${sample} ${sample})
endforeach()
sublet_add_sample(formula formula "-a^2 + sqrt(x) * sin(2.5 * y) / (1 + exp(-x))")

function(sublet_add_bad_formula name text message)
  sublet_add_sample(formula.${name} formula "${text}")
  set_tests_properties(sample.formula.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

sublet_add_bad_formula(unclosed "(x + 1" "column 7: expected '\\)'")
sublet_add_bad_formula(unfinished "x *" "column 4: expected a number")
sublet_add_bad_formula(unknown_function "1 + sine(x)" "column 5: no function is called 'sine'")
sublet_add_bad_formula(leftover "x y" "column 3: expected an operator")

add_subdirectory(c)
add_subdirectory(embedding)
add_subdirectory(fortran)
add_subdirectory(heat)
add_subdirectory(interop)
