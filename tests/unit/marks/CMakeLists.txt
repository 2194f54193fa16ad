causald_unit_test(marks base)
add_dependencies(unit-marks causald-coz)

foreach(dialect "gcc;c;c89" "clang;c;c17" "g++;c++;c++98" "clang++;c++;c++20")
    list(POP_FRONT dialect compiler language standard)
    add_test(NAME unit.marks.${standard}
             COMMAND ${compiler} -x ${language} -std=${standard} -pedantic-errors -Wall -Wextra -Wshadow -Wconversion
                     -Werror -O2 -flto -fPIC -shared -Wl,--no-undefined -I${PROJECT_SOURCE_DIR}/include
                     ${CMAKE_CURRENT_SOURCE_DIR}/strict/strict.c -o strict-${standard}.so)
    set_tests_properties(unit.marks.${standard} PROPERTIES LABELS unit)
endforeach()
