causald_module(analysis MODULES graph trials profile)
