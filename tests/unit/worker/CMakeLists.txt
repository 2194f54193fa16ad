# The actor as it is, without its progress points, without symbols, with a mark, with the means to copy its code,
# and passing for a GPU runtime.
set(actors actor actor-pointless actor-stripped actor-marked actor-copier libamdhip64-actor)
foreach(name IN LISTS actors)
    add_executable(${name} actor/main.c)
    target_link_libraries(${name} PRIVATE common pthread)
    target_compile_options(${name} PRIVATE -g)
endforeach()
target_compile_definitions(actor-pointless PRIVATE tick=other_tick tock=other_tock)
target_link_options(actor-stripped PRIVATE -s -Wl,--export-dynamic-symbol=tick)
target_compile_definitions(actor-marked PRIVATE MARKED)
target_link_options(actor-copier PRIVATE LINKER:--undefined=mprotect,--undefined=mremap)
target_compile_definitions(libamdhip64-actor PRIVATE tock=hipDeviceSynchronize)
set_target_properties(${actors} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(actor PROPERTIES EXPORT_COMPILE_COMMANDS ON)

# The fake defines all of kernel/tracer.h and kernel/probes.h, so the linker leaves the real ones out.
causald_unit_test(worker experiment report)
target_sources(unit-worker PRIVATE ../report/support.c)
foreach(name now_ns g_get_real_time ppoll g_usleep g_file_get_contents cpu_used_ns cpu_used_by_ns cpu_yield job_poll job_emit job_may_profile
        symbols_describe symbols_unwind_rows)
    target_link_options(unit-worker PRIVATE LINKER:--wrap=${name})
endforeach()
add_dependencies(unit-worker ${actors} causald-protocols causald-symbols)
# Where ../libexec/causald is the build tree's.
set_target_properties(unit-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
