add_library(sublet_bench_runtime STATIC command.cpp raw_cuda.cpp)
target_link_libraries(sublet_bench_runtime PRIVATE sublet_bench_suite CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})
sublet_warnings(sublet_bench_runtime)
target_link_libraries(sublet-bench PRIVATE sublet_bench_runtime)
