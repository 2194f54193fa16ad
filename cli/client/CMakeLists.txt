causald_module(client MODULES base)
