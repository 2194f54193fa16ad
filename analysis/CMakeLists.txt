causald_module(analysis MODULES forecast model profile)
