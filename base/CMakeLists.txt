# Small utilities, child processes and the transport. Beside them lies what causalctl and the daemon must both know,
# since neither may depend on the other: the form of a request (options, spec, marks), how to name a container
# (engines), what a host must have (host), and how to ask about GPU code (gpu/).
causald_module(base)
causald_subdirectories()
