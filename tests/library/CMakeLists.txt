set(fresh ${PROJECT_BINARY_DIR}/lib/test-kernels.sublet)
sublet_add_library(sublet-test-kernels OUTPUT ${fresh} SOURCES kernels.cpp TARGETS cpu sm_90)
sublet_warnings(sublet-test-kernels-writer)
target_compile_options(sublet-test-kernels-writer PRIVATE -O0 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

add_library(sublet_shipped OBJECT shipped.cpp)
target_include_directories(sublet_shipped PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sublet_shipped PRIVATE doctest::doctest)
target_compile_options(sublet_shipped PRIVATE -O0)
sublet_warnings(sublet_shipped)

# The same object, with the runtime alone, with the compiler, and with both libraries at once.
add_executable(sublet-shipped-alone $<TARGET_OBJECTS:sublet_shipped>)
target_link_libraries(sublet-shipped-alone PRIVATE Sublet::runtime)
add_executable(sublet-shipped-full $<TARGET_OBJECTS:sublet_shipped>)
target_link_libraries(sublet-shipped-full PRIVATE Sublet::sublet)
add_executable(sublet-shipped-both $<TARGET_OBJECTS:sublet_shipped>)
target_link_libraries(sublet-shipped-both PRIVATE -Wl,--no-as-needed Sublet::runtime Sublet::sublet)

sublet_add_test(shipped DEVICES cpu cuda:0 COMMAND sublet-shipped-alone ${fresh})
sublet_add_test(shipped_with_compiler DEVICES cpu simulator:gfx942 COMMAND sublet-shipped-full ${fresh})
sublet_add_test(shipped_with_both DEVICES cpu check COMMAND sublet-shipped-both ${fresh})

# Never write these again: each stands for the files that users have saved in its format.
set(sample ${CMAKE_CURRENT_SOURCE_DIR}/format-1.sublet)
sublet_add_test(library_format_1 DEVICES cpu cuda:0 COMMAND sublet-shipped-alone ${sample})
sublet_add_test(library_format_1 DEVICES check COMMAND sublet-shipped-full ${sample})

# The stand-in for HIP is a GPU that the sample has no code for.
add_test(NAME library.missing_target COMMAND sublet-shipped-alone ${sample})
set_tests_properties(library.missing_target PROPERTIES
    ENVIRONMENT "SUBLET_DEVICE=hip:0;SUBLET_HIP_DRIVER=$<TARGET_FILE:sublet_stand_in>"
    PASS_REGULAR_EXPRESSION "LibraryError in kernel \"saxpy\": its library has no code for hip:0[^\n]*, only for x86-64, sm_80")
add_test(NAME library.listed COMMAND sublet-command library ${sample})
set_tests_properties(library.listed PROPERTIES
    PASS_REGULAR_EXPRESSION "kernel \"saxpy\"[^\n]*\n  x86-64 +7 variants[^\n]*\n  sm_80 +7 variants, [0-9]+ KiB of PTX")

get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
