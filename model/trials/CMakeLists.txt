causald_module(trials MODULES base estimate)
