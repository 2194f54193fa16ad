set(CHECKED_LEVEL -O1)
causald_unit_test(forecast service profile)

# For tests/bench/replay, without the sanitizers.
add_executable(bench-replay ${PROJECT_SOURCE_DIR}/tests/bench/programs/replay.c simulator.c)
target_link_libraries(bench-replay PRIVATE common graph)
