# The programs in the manual check their own results, so each is a test as it stands.
include(extract.cmake)

add_custom_target(sublet-docs)
foreach(page README.md docs/tutorial.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  cmake_path(GET page STEM stem)
  string(TOLOWER ${stem} stem)
  sublet_extract_programs(${PROJECT_SOURCE_DIR}/${page} ${CMAKE_CURRENT_BINARY_DIR}/${stem} sources)

  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(docs-${name} ${source})
    target_link_libraries(docs-${name} PRIVATE Sublet::sublet)
    target_compile_options(docs-${name} PRIVATE -O0)
    sublet_warnings(docs-${name})
    add_dependencies(sublet-docs docs-${name})

    add_test(NAME docs.${name} COMMAND docs-${name})
    set_tests_properties(docs.${name} PROPERTIES
        LABELS docs ENVIRONMENT SUBLET_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endforeach()
endforeach()
