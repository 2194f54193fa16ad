causald_module(recorder MODULES labeller profile progress)
