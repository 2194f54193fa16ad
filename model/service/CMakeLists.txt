causald_module(service MODULES graph)
