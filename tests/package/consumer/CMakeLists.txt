# An application that uses Sublet: installed, or fetched from the repository that SUBLET_GIT_URL names.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES CXX)

if(SUBLET_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Sublet GIT_REPOSITORY ${SUBLET_GIT_URL} GIT_TAG ${SUBLET_GIT_TAG} ${SUBLET_FETCH_OPTIONS})
  FetchContent_MakeAvailable(Sublet)
else()
  find_package(Sublet 0.1 REQUIRED ${SUBLET_COMPONENTS})
endif()

add_executable(shipped shipped.cpp)
target_link_libraries(shipped PRIVATE Sublet::runtime)

# The compiler is a package of its own.
if(TARGET Sublet::sublet)
  sublet_add_library(kernels OUTPUT kernels.sublet SOURCES kernels.cpp TARGETS cpu)
  add_executable(consumer main.cpp)
  target_link_libraries(consumer PRIVATE Sublet::sublet)
endif()
