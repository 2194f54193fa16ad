# The HTML report's template is html/page.html with its style, its scripts and Chart.js filled in.
file(READ ${CHART_JS} chart_min_js)
file(READ html/style.css style_css)
set(scripts "")
foreach(name report format charts detail ranking why flame replayer whatif plan context print main)
    file(READ html/${name}.js script)
    string(APPEND scripts "${script}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${name}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CHART_JS} html/style.css)
set(template ${CMAKE_CURRENT_BINARY_DIR}/template.html)
configure_file(html/page.html ${template} @ONLY)

# A compiler cache does not see what the assembler includes, so the digest goes on the command line.
file(SHA1 ${template} digest)
set_source_files_properties(html.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/replayer
    COMPILE_DEFINITIONS "HTML_TEMPLATE=\"${template}\";HTML_DIGEST=\"${digest}\"")

add_subdirectory(replayer)
causald_module(report MODULES analysis)
add_dependencies(report replayer)
add_dependencies(report_checked replayer)
