# The passes need nothing of LLVM, and without it these programs link in a moment.
set(layers sublet_support sublet_executable sublet_ir_builder)
add_library(sublet_passes INTERFACE)
target_sources(sublet_passes INTERFACE
    "$<FILTER:$<TARGET_OBJECTS:sublet_jit>,INCLUDE,/(lower|plan|model|schedule|schedule/matrix)/[^/]+$>")
target_include_directories(sublet_passes INTERFACE $<TARGET_PROPERTY:sublet_jit,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(sublet-pass-tests main.cpp run_pass.cpp test_file.cpp)
add_executable(sublet-round-trip-tests round_trip.cpp)
target_include_directories(sublet-round-trip-tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/jit)
foreach(target sublet-pass-tests sublet-round-trip-tests)
  target_link_libraries(${target} PRIVATE sublet_passes ${layers} Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE -O0)
  sublet_warnings(${target})
endforeach()
target_link_libraries(sublet-round-trip-tests PRIVATE doctest::doctest)

file(GLOB files CONFIGURE_DEPENDS *.ir)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME passes.${name} COMMAND sublet-pass-tests ${file})
endforeach()
add_test(NAME passes.round_trip COMMAND sublet-round-trip-tests)
set_property(DIRECTORY PROPERTY LABELS passes)
