# The HTML report's template is page.html with its style, its scripts and Chart.js filled in.
file(READ ${CHART_JS} chart_min_js)
file(READ style.css style_css)
set(scripts "")
foreach(name report format charts detail ranking why flame replayer whatif plan context print main)
    file(READ ${name}.js script)
    string(APPEND scripts "${script}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CHART_JS} style.css)
set(template ${CMAKE_CURRENT_BINARY_DIR}/template.html)
configure_file(page.html ${template} @ONLY)

# A compiler cache does not see what the assembler includes, so the digest goes on the command line.
file(SHA1 ${template} digest)
set_source_files_properties(html.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/replayer
    COMPILE_DEFINITIONS "HTML_TEMPLATE=\"${template}\";HTML_DIGEST=\"${digest}\"")

add_subdirectory(replayer)
causald_module(render_page MODULES render)
add_dependencies(render_page replayer)
add_dependencies(render_page_checked replayer)
