set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "No MPI: the heat sample is left out")
  return()
endif()

add_executable(heat heat.cpp)
target_link_libraries(heat PRIVATE Sublet::sublet MPI::MPI_CXX)
sublet_warnings(heat)

sublet_add_sample(heat ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:heat>)
# Open MPI's --oversubscribe (versions 4 and 5) and --allow-run-as-root, in a form that other MPIs ignore.
set_property(TEST sample.heat APPEND PROPERTY ENVIRONMENT
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_NUM_THREADS=1)
# For sanitizers. Ranks on one machine need no TCP, whose locks Open MPI takes in both orders. What it leaks can be
# told from our leaks only by whole stacks.
set_property(TEST sample.heat APPEND PROPERTY ENVIRONMENT OMPI_MCA_btl=^tcp
    LSAN_OPTIONS=fast_unwind_on_malloc=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/open_mpi.supp)
