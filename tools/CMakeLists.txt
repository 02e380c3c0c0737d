# As an archive where there is one, so that the command starts on a bare system.
find_library(SUBLET_PNG NAMES libpng16.a png16 REQUIRED)
find_path(SUBLET_PNG_INCLUDE png.h REQUIRED)

add_executable(sublet-command
    lab/child.cpp
    lab/code.cpp
    lab/command.cpp
    lab/compiler.cpp
    lab/crash.cpp
    lab/cures.cpp
    lab/data/array_file.cpp
    lab/data/npy.cpp
    lab/data/png.cpp
    lab/differences.cpp
    lab/drawings.cpp
    lab/elements.cpp
    lab/findings.cpp
    lab/limits.cpp
    lab/lineage.cpp
    lab/messages.cpp
    lab/page.cpp
    lab/picture.cpp
    lab/relay.cpp
    lab/report.cpp
    lab/runner.cpp
    lab/source.cpp
    lab/timing.cpp
    lab/watcher.cpp
    lab/workbench.cpp
    lab/worker.cpp
    files.cpp
    inventory.cpp
    main.cpp
    text.cpp)
set_target_properties(sublet-command PROPERTIES OUTPUT_NAME sublet)
target_include_directories(sublet-command PRIVATE .)
target_include_directories(sublet-command SYSTEM PRIVATE ${SUBLET_PNG_INCLUDE} ${SUBLET_CEREAL_INCLUDE})
target_link_libraries(sublet-command PRIVATE
    Sublet::sublet fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json
    ${SUBLET_PNG} ${SUBLET_ZLIB} ${CMAKE_DL_LIBS})
sublet_warnings(sublet-command)
add_subdirectory(lab/page)

set_source_files_properties(main.cpp inventory.cpp PROPERTIES COMPILE_DEFINITIONS
    "SUBLET_VERSION=\"${PROJECT_VERSION}\";SUBLET_LLVM_VERSION=\"${SUBLET_LLVM_VERSION}\"")
# Optimising CLI11 and cereal would double the time to build this folder, and gain nothing.
set_source_files_properties(main.cpp lab/messages.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The lab looks for the headers in ../include, so the build folder has them there as an installation does.
file(RELATIVE_PATH headers ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include)
file(CREATE_LINK ${headers} ${PROJECT_BINARY_DIR}/include SYMBOLIC)

install(TARGETS sublet-command RUNTIME DESTINATION bin COMPONENT compiler)
