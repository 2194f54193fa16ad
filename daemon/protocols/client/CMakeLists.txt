causald_module(labeller MODULES symbols_protocol)
add_dependencies(labeller causald-protocols)
add_dependencies(labeller_checked causald-protocols)
