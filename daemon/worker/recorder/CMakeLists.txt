causald_module(recorder MODULES profile progress)
