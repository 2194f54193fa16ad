causald_module(job MODULES base)
