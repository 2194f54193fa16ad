causald_module(child MODULES base)
