include(${CMAKE_CURRENT_LIST_DIR}/SubletTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/sublet_add_library.cmake)
