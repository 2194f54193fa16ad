# Each script here is a test. They run one at a time, since brakes disturb whatever else runs.
file(GLOB scripts CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME e2e.${name} COMMAND bash ${script})
    set_tests_properties(e2e.${name} PROPERTIES
        LABELS e2e RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
