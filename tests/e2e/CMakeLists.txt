# Each script here is a test. One that profiles runs alone, since other load disturbs trials and counts. If it only forecasts, or
# says that it needs no quiet host, it runs beside work that takes only idle CPUs.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME e2e.${name} COMMAND bash ${script})
    set_tests_properties(e2e.${name} PROPERTIES
        LABELS e2e SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
    file(STRINGS ${script} needs REGEX "need_bpf|^export CAUSAL_METHOD=forecast$")
    if(needs MATCHES forecast)
        set_tests_properties(e2e.${name} PROPERTIES RESOURCE_LOCK live COST 3)
    elseif(needs MATCHES "no quiet host")
        set_tests_properties(e2e.${name} PROPERTIES RESOURCE_LOCK live COST 4)
    elseif(needs)
        set_tests_properties(e2e.${name} PROPERTIES RUN_SERIAL TRUE COST -1)
    else()
        set_tests_properties(e2e.${name} PROPERTIES COST 7)
    endif()
endforeach()
