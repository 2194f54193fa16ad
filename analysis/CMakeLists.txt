causald_module(analysis MODULES forecast trials profile)
