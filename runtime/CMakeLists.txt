sublet_layer(runtime executable)
target_link_libraries(sublet_runtime PRIVATE
    OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
