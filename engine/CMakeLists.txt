sublet_layer(engine jit runtime)
target_link_libraries(sublet_engine PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
