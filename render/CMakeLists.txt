# The HTML report's template is page/page.html with its style, its scripts and Chart.js filled in.
file(READ ${CHART_JS} chart_min_js)
file(READ page/style.css style_css)
set(scripts "")
foreach(name report format charts detail ranking why flame replayer whatif plan context print main)
    file(READ page/${name}.js script)
    string(APPEND scripts "${script}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CHART_JS} page/style.css)
set(template ${CMAKE_CURRENT_BINARY_DIR}/template.html)
configure_file(page/page.html ${template} @ONLY)

# A compiler cache does not see what the assembler includes, so the digest goes on the command line.
file(SHA1 ${template} digest)
set_source_files_properties(page/html.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/page/replayer
    COMPILE_DEFINITIONS "HTML_TEMPLATE=\"${template}\";HTML_DIGEST=\"${digest}\"")

add_subdirectory(page/replayer)
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
causald_module(render SOURCES ${sources} MODULES analysis)
add_dependencies(render replayer)
add_dependencies(render_checked replayer)
