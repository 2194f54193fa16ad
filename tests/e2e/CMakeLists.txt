# Each script here is a test. Those that may run trials go one at a time, since other load makes a trial void.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
    get_filename_component(name ${script} NAME_WE)
    file(STRINGS ${script} needs REGEX "need_bpf|^export CAUSAL_METHOD=forecast$")
    set(serial FALSE)
    if(needs AND NOT needs MATCHES forecast)
        set(serial TRUE)
    endif()
    add_test(NAME e2e.${name} COMMAND bash ${script})
    set_tests_properties(e2e.${name} PROPERTIES
        LABELS e2e RUN_SERIAL ${serial} SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(e2e.new_go PROPERTIES COST 0.5) # long, so it starts early
