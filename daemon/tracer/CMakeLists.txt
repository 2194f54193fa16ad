causald_module(tracer MODULES base LIBRARIES skeleton pthread)
