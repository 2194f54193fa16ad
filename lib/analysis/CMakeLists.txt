causald_module(analysis MODULES profile)
