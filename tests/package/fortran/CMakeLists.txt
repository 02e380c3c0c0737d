# An application in Fortran, which has neither a C++ compiler nor Sublet's.
cmake_minimum_required(VERSION 3.22)
project(FortranConsumer LANGUAGES C Fortran)

find_package(Sublet 0.1 REQUIRED)
sublet_add_fortran_module(sublet_fortran)
add_executable(arguments arguments.f90)
target_link_libraries(arguments PRIVATE sublet_fortran)
