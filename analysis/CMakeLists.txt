causald_module(analysis MODULES service trials profile)
