causald_module(targets MODULES base job symbols tracer)
